#!/usr/bin/env bash
# toolchain.sh FOLDER: for a Linux whose own GCC, CMake and Node.js are too old. It fetches the
# required ones from conda-forge into FOLDER, and prints the folder to put at the front of PATH.
set -euo pipefail
prefix=$(realpath -m "${1:?name a folder to install into}")
commands=$prefix/commands
# Each has a folder of its own, or GCC would find the headers of the others' libraries first.
for package in gxx=16 cmake=4.4 nodejs=26; do
  micromamba create --quiet --yes --prefix "$prefix/${package%=*}" --channel conda-forge "$package" >&2
done
mkdir -p "$commands"
ln -sf "$prefix"/cmake/bin/{cmake,cpack,ctest} "$prefix"/nodejs/bin/{node,npm} "$commands"

# The compilers build against this system's libraries, and what they build finds GCC's own at run time.
mkdir -p "$prefix/runtime"
ln -sf "$prefix"/gxx/lib/lib{stdc++,gcc_s,atomic,asan,ubsan,tsan}.so* "$prefix/runtime"
runtime=-Wl,-rpath,$prefix/runtime

# wrap NAME COMMAND...
wrap() {
  printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${@:2}")" >"$commands/$1"
  chmod +x "$commands/$1"
}
for name in gcc g++ cc c++; do
  wrap "$name" "$prefix/gxx/bin/$name" --sysroot=/ "$runtime"
done
# Clang takes that GCC's linker too. Without the sysroot, it misses libraries that libdw depends on.
for name in clang-22 clang++-22; do
  wrap "$name" "/usr/bin/$name" --sysroot=/ --start-no-unused-arguments "$runtime" \
    --gcc-install-dir="$(dirname "$("$prefix/gxx/bin/gcc" -print-libgcc-file-name)")" \
    --end-no-unused-arguments
done
echo "$commands"
