#!/usr/bin/env bash
# What ./run asks of each kind of system. It runs on a copy, and every tool that would install or
# build anything is a stand-in that only prints its arguments.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d "${TMPDIR:-/tmp}/ae run XXXXXX")
trap 'rm -rf "$work"' EXIT
unset AE_WARNINGS_AS_ERRORS

# stand_in NAME COMMANDS
stand_in() {
  printf '#!/bin/sh\n%s\n' "$2" >"$work/bin/$1"
  chmod +x "$work/bin/$1"
}

# new_system KERNEL [PACKAGE_MANAGER]: one on which nothing is installed.
new_system() {
  rm -rf "${work:?}"/*
  mkdir -p "$work/bin" "$work/tree/build/release/bin"
  cp -r "$root/run" "$root/cmake" "$work/tree"
  for tool in awk bash cat dirname env getconf grep; do ln -s "$(type -P $tool)" "$work/bin"; done
  ln -s "$(type -P true)" "$work/tree/build/release/bin/ae-conform"
  stand_in uname "echo $1"
  stand_in sudo 'exec "$@"'
  stand_in cmake 'echo cmake "$@" >&2'
  (($# == 1)) || stand_in "$2" "[ $2 = apt-get ]"
}

run() { said=$(PATH=$work/bin "$work/tree/run" "$@" 2>&1 || echo "status $?"); }
fail() { printf '%s\n' "./run $1, in:" "$said" >&2 && exit 1; }
says() { grep -qEe "$1" <<<"$said" || fail "did not say '$1'"; }
omits() { ! grep -qEe "$1" <<<"$said" || fail "said '$1'"; }

new_system Linux apt-get
run conform
says 'installing g\+\+ .*libfmt-dev'
says 'WARNING_AS_ERROR=OFF -DAE_BUILD_TESTS=OFF'
omits 'gtest|gmock|rapidcheck|hiredis|status'

# The folder that ./run conform left gains the tests when they are wanted.
touch "$work/tree/build/release/build.ninja"
echo AE_BUILD_TESTS:BOOL=OFF >"$work/tree/build/release/CMakeCache.txt"
run build
says 'installing .*libgtest-dev'
says '-DAE_BUILD_TESTS=ON'
AE_WARNINGS_AS_ERRORS=ON run build
says 'WARNING_AS_ERROR=ON'

new_system Linux dnf
run conform
says 'sudo dnf install gcc-c\+\+ .*fmt-devel'
omits 'fmt-dev\b'

new_system Linux pacman
run build
says 'sudo pacman -S gcc .* fmt .* gtest '
omits 'gtest.*gtest'

new_system Darwin brew
run build
says 'brew install ninja .*googletest'
says 'also needs what Debian calls: librapidcheck-dev'
for command in conform serve fuzz; do
  run $command
  says 'needs Linux. On Darwin, .*run test release'
  says 'status 2'
done

new_system Linux
run conform
says 'needs what Debian calls: g\+\+'

# The real CMake needs none of the tests' libraries for that build.
cmake -S "$root" -B "$work/tools" -G Ninja --log-level=WARNING -DAE_BUILD_TESTS=OFF \
  -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,rapidcheck}=ON --no-warn-unused-cli
said=$(cat "$work/tools/CMakeCache.txt")
omits 'libhiredis'
