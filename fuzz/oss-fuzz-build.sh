#!/usr/bin/env bash
# Builds the fuzzers as OSS-Fuzz and ClusterFuzzLite expect: with $CC, $CXX, $CFLAGS, $CXXFLAGS and
# $LIB_FUZZING_ENGINE, into $OUT. With arguments, only the fuzzers named.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/fuzz/fuzzers.sh"
: "${OUT:?names the folder for the fuzzers}" "${LIB_FUZZING_ENGINE:?is, for example, -fsanitize=fuzzer}"
(($#)) || set -- "${fuzzers[@]}"
folder=${WORK:-$root/build}/oss-fuzz

# CMake reads the compilers and their flags from the environment, but only into a fresh cache. The
# build type is one that adds no flags of its own.
cmake --fresh -S "$root" -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
  -DAE_FUZZ_ENGINE="$LIB_FUZZING_ENGINE" -DCMAKE_BUILD_RPATH='$ORIGIN/lib' \
  -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags
cmake --build "$folder" --target "${@/#/fuzz_}"

mkdir -p "$OUT/lib"
for name; do
  cp "$folder/fuzzers/$name" "$OUT"
  # The fuzzers run in an image that has none of our packages.
  ldd "$folder/fuzzers/$name" | awk '$1 ~ /^lib(absl|fmt|stdc\+\+)/ { print $3 }' | xargs -r cp -L -t "$OUT/lib"
  (cd "$(corpus_of "$name")" && cmake -E tar cf "$folder/seeds.zip" --format=zip -- *)
  mv "$folder/seeds.zip" "$OUT/${name}_seed_corpus.zip"
  dictionary=$(dictionary_of "$name")
  [[ -z $dictionary ]] || cp "$dictionary" "$OUT/$name.dict"
  read -r -a options <<<"$(options_of "$name")"
  printf '%s\n' '[libfuzzer]' "${limits[@]/=/ = }" "${options[@]/=/ = }" >"$OUT/$name.options"
done
