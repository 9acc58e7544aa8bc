#!/usr/bin/env bash
# ./run newest. docs/architecture.md describes it.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/cmake/setup.sh"

# Pinned, so that a commit that passed goes on passing. The nightly job says when to move them on.
packages=(clangxx=23.1.3 libcxx-devel=22.1.2 fmt=12.2.0
  asio=1.36.0 cli11=2.7.2 elfutils=0.194 gmock=1.17.0 gtest=1.17.0 libabseil=20260526.0
  libhiredis=1.3.0 nlohmann_json=3.12.0 pugixml=1.15 rapidcheck=2023.4.13
  libev libevent libuv openssl xxhash)
case $* in
  "") ;;
  --latest) packages=("${packages[@]%=*}") ;;
  *) give_up "usage: ./run newest [--latest]" ;;
esac

need ninja-build pkg-config python3
name=newest-$(cksum <<<"${packages[*]}" | cut -d ' ' -f 1)
need_conda_together "$name" "${packages[@]}"
prefix=$root/build/packages/$name

# Some distributions ask for 64-bit file offsets, which renames functions of the C library.
folder=$root/build/$name
"$prefix/bin/clang++" --version | sed -n 1p
run_cmake --preset release -B "$folder" -DCMAKE_PREFIX_PATH="$prefix" \
  -DCMAKE_C_COMPILER="$prefix/bin/clang" -DCMAKE_C_FLAGS=-D_FILE_OFFSET_BITS=64 \
  -DCMAKE_CXX_COMPILER="$prefix/bin/clang++" -DCMAKE_CXX_FLAGS="-D_FILE_OFFSET_BITS=64 -stdlib=libc++"

# The packaged libraries are built on libstdc++, so with libc++ only libae can be linked. It is
# linked from C, with the runtime that ae.pc names.
compile "$folder" ae_c_static ae_headers
read -ra runtime < <(sed -n 's/^Libs.private://p' "$folder/ae.pc")
"$prefix/bin/clang" -I "$root/c_api/include" "$root/tests/project/consumer/tick.c" \
  "$folder/lib/libae.a" "${runtime[@]}" -o "$folder/tick"
"$folder/tick"
"$root/tests/project/check_syntax.py" "$folder"
