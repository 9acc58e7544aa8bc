#!/usr/bin/env bash
# Follows docs/tutorial.md in an empty folder, and checks that the page shows what is printed.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# Runs the test, which must end with status $1.
expect() {
  local status=0
  build/shout_test >output || status=$?
  cat output
  ((status == $1)) || exit 1
  if grep -v AE_REPLAY output | grep -vFxf "$root/docs/tutorial.md" >missing; then
    echo "docs/tutorial.md lacks:" && cat missing && exit 1
  fi
}

cp "$here"/{CMakeLists.txt,shout.hpp,main.cpp,test.cpp} .
cmake -B build -G Ninja -DAE_GIT_URL="$root" -DFETCHCONTENT_SOURCE_DIR_AE-REFERENCE="$root"
cmake --build build -j 1 --target shout shout_test
expect 1
mv output first
AE_REPLAY=shout.failure build/shout_test >replayed 2>events && exit 1
[[ $(head -1 replayed) == "$(head -1 first)" ]]

git apply "$here/fix.diff"
cmake --build build --target shout_test
expect 0
