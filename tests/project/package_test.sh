#!/usr/bin/env bash
# package_test.sh BUILD   packs that build, and uses the package and the git URL from elsewhere.
# package_test.sh         the same, but builds a clone and deletes it first, and also builds
#                         ae-conform from the git URL. Too slow for CI.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d "${TMPDIR:-/tmp}/ae package XXXXXX")
trap 'rm -rf "$work"' EXIT
cp -r "$root/tests/project/consumer" "$work"
cp "$root/examples/fork/ae.c" "$work/consumer"
cd "$work"

# consume NAME TESTS [CMAKE OPTION...]: of the project in $source_folder.
source_folder=consumer
consume() {
  cmake -S "$source_folder" -B "$1" -G Ninja "${@:3}"
  cmake --build "$1"
  ctest --test-dir "$1" --output-on-failure | tee "$1.log"
  grep -q "^100% tests passed out of $2$" "$1.log"
}
without_libraries=(-DCMAKE_DISABLE_FIND_PACKAGE_{absl,fmt,CLI11,GTest}=ON --no-warn-unused-cli)

build=${1-$work/clone/build}
if (($# == 0)); then
  git clone -q "$root" clone
  cmake -S clone -B "$build" -G Ninja -DAE_BUILD_TESTS=OFF -DAE_BUILD_PROPERTIES=ON
  cmake --build "$build"
fi
cpack --config "$build/CPackConfig.cmake" -B packed
mkdir prefix
tar -xf packed/*.tar.gz -C prefix --strip-components=1
rm -rf clone packed

if grep -rlF -e "$root/" -e "$build/" prefix; then
  echo "these files name the tree that they were built in" >&2
  exit 1
fi
test -f prefix/share/doc/ae-reference/SPEC.md
prefix/bin/ae-server --help | grep -- --port
prefix/bin/resp-conform --help | grep -- --port

consume installed 6 -DCMAKE_PREFIX_PATH="$work/prefix" "${without_libraries[@]}"
source_folder=consumer/only_c consume installed_for_c 2 -DCMAKE_PREFIX_PATH="$work/prefix"

cmake -S "$root/examples/poller" -B poller -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" \
  -DCMAKE_DISABLE_FIND_PACKAGE_{absl,CLI11}=ON --no-warn-unused-cli
cmake --build poller
poller/poller_test --gtest_filter='OrderedPoller.*:Dispatch.*:*/DISP_4' | grep -F '[  PASSED  ] 4 tests'

libraries=$(dirname "$(find "$work/prefix" -name libae.so)")
export PKG_CONFIG_PATH=$libraries/pkgconfig
pkg-config --cflags --libs ae | xargs cc -std=c99 -o tick consumer/tick.c
env -u LD_LIBRARY_PATH ./tick
pkg-config --static --cflags --libs ae | xargs cc -std=c99 -static -o static_tick consumer/tick.c
./static_tick

# The fuzz kit, from C through CMake and from C++ without. hiredis 1.2 has a fault that it finds.
cp -r "$root/examples/fuzz_kit" "$root/fuzz/example_parser.cpp" .
cmake -S fuzz_kit -B fuzzing -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build fuzzing
pkg-config --atleast-version=1 hiredis || ctest --test-dir fuzzing --output-on-failure --no-tests=error
c++ -std=c++20 -I prefix/include/ae-reference example_parser.cpp -o example_parser \
  -L "$libraries" -lae_fuzz_replay -lae_fuzz
./example_parser prefix/share/ae-reference/fuzz/corpus/parser

python3 "$root/tests/project/release_1_0/promises_test.py" prefix

# The working tree as it stands, whether or not it is committed.
git init -q -b main origin
tar -C "$root" --exclude=./build --exclude=./.git --exclude=node_modules -c . | tar -C origin -x
git -C origin add --all
git -C origin -c user.name=test -c user.email=test@localhost commit -qm "The working tree"
from_git=(-DAE_GIT_URL="file://$work/origin" -DAE_GIT_TAG=main)
consume fetched 3 "${from_git[@]}" "${without_libraries[@]}"
source_folder=consumer/only_c consume fetched_for_c 2 "${from_git[@]}"
if (($# == 0)); then
  consume fetched_whole 6 "${from_git[@]}" -DAE_BUILD_TOOLS=ON
fi
