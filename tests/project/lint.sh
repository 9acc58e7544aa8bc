#!/usr/bin/env bash
# clang-format and clang-tidy, on all the code or on the files named.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/cmake/setup.sh"
need git clang-format-19 clang-tidy-19 libasio-dev libev-dev libevent-dev libuv1-dev "${clang_packages[@]}"
configure sanitize
cmake "$root/build/sanitize" >/dev/null

cd "$root"
files=("$@")
(($#)) || mapfile -t files < <(git ls-files --cached --others --exclude-standard '*.[ch]' '*.[ch]pp')
clang-format-19 --dry-run --Werror "${files[@]}"

# Headers are checked with the sources that include them. The largest go first, to end together.
# The project that ae-conform is tested on is meant to be hard to compile.
printf '%s\n' "${files[@]}" | grep -E '\.c(pp)?$' | grep -v '^tests/judge/project/' | xargs -d '\n' ls -S |
  xargs -d '\n' -n 1 -P "$jobs" clang-tidy-19 -p build/sanitize --quiet --extra-arg=-fno-caret-diagnostics
