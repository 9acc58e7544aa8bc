#!/usr/bin/env bash
# ./run newest. docs/architecture.md describes it.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/cmake/setup.sh"

# Pinned, so that a commit that passed goes on passing. The nightly job says when to move them on.
packages=(gxx=16.2.0 clangxx=23.1.3 libcxx-devel=22.1.2 cmake=4.4.4 fmt=12.2.0
  asio=1.36.0 cli11=2.7.2 elfutils=0.194 gmock=1.17.0 gtest=1.17.0 libabseil=20260526.0
  libhiredis=1.3.0 nlohmann_json=3.12.0 pugixml=1.15 rapidcheck=2023.4.13
  libev libevent libuv ninja openssl xxhash)
case $* in
  "") ;;
  --latest) packages=("${packages[@]%=*}") ;;
  *) give_up "usage: ./run newest [--latest]" ;;
esac

need pkg-config python3
name=newest-$(cksum <<<"${packages[*]}" | cut -d ' ' -f 1)
need_conda_together "$name" "${packages[@]}"
prefix=$root/build/packages/$name
PATH=$prefix/bin:$PATH

# configure_with CC CXX CXX_FLAGS [OPTION...]: sets $folder. Some distributions ask for 64-bit file
# offsets, which renames functions of the C library.
configure_with() {
  folder=$root/build/$name/$1
  run_cmake --preset release -B "$folder" -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_C_COMPILER="$prefix/bin/$1" -DCMAKE_C_FLAGS=-D_FILE_OFFSET_BITS=64 \
    -DCMAKE_CXX_COMPILER="$prefix/bin/$2" -DCMAKE_CXX_FLAGS="-D_FILE_OFFSET_BITS=64 $3" "${@:4}"
}

check_the_rest() { "$root/tests/project/check_syntax.py" "$folder"; }

# Many of g++'s warnings come from its optimiser, so what users build is really built.
"$prefix/bin/g++" --version | sed -n 1p
configure_with gcc g++ "" -DAE_BUILD_TESTS=OFF
compile "$folder" all
"$folder/bin/ae-conform" check --strict --scenarios 10000 "$folder/lib/libae.so" >"$folder/report" ||
  { cat "$folder/report" && exit 1; }
configure_with gcc g++ ""
check_the_rest

# The packaged libraries are built on libstdc++, so with libc++ only libae can be linked. It is
# linked from C, with the runtime that ae.pc names.
"$prefix/bin/clang++" --version | sed -n 1p
configure_with clang clang++ -stdlib=libc++
compile "$folder" ae_c_static
read -ra runtime < <(sed -n 's/^Libs.private://p' "$folder/ae.pc")
"$prefix/bin/clang" -I "$root/c_api/include" "$root/tests/project/consumer/tick.c" \
  "$folder/lib/libae.a" "${runtime[@]}" -o "$folder/tick"
"$folder/tick"
check_the_rest
