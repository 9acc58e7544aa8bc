#!/usr/bin/env bash
# Lints all the code, or the files named: C and C++ with clang-format and clang-tidy, Python with
# flake8 and mypy, and shell with shellcheck.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/cmake/setup.sh"
cd "$root"

files=("$@")
(($#)) || mapfile -t files < <(find . \( -path ./build -o -path ./.git -o -name node_modules \) -prune \
  -o -type f -printf '%P\n')

format_only=() sources=() python=() shell=()
for file in "${files[@]}"; do
  case $file in
    tests/project/release_1_0/programs/*) ;; # frozen
    # The project that ae-conform is tested on is meant to be hard to compile.
    *.h | *.hpp | tests/judge/project/*.c | tests/judge/project/*.cpp) format_only+=("$file") ;;
    *.c | *.cpp) sources+=("$file") ;;
    *.py) grep -qxFe "$file" tests/project/unlinted.txt || python+=("$file") ;;
    *.sh) grep -qxFe "$file" tests/project/unlinted.txt || shell+=("$file") ;;
  esac
done

if ((${#shell[@]})); then
  need shellcheck
  shellcheck --external-sources "${shell[@]}"
fi

if ((${#python[@]})); then
  need flake8 mypy
  flake8 --max-line-length 100 "${python[@]}"
  # One at a time, because scripts in different folders may have one name.
  for file in "${python[@]}"; do
    mypy --cache-dir build/mypy --disallow-untyped-defs --follow-imports silent \
      --ignore-missing-imports --no-error-summary "$file"
  done
fi

if ((${#format_only[@]} + ${#sources[@]})); then
  need clang-format-22
  clang-format-22 --dry-run --Werror "${format_only[@]}" "${sources[@]}"
fi

((${#sources[@]})) || exit 0
need clang-tidy-22 libasio-dev libev-dev libevent-dev libuv1-dev "${clang_packages[@]}"
if (($#)); then
  folder=build/lint
  need "${build_packages[@]}"
  run_cmake --preset sanitize -B "$folder" -DCMAKE_UNITY_BUILD=OFF -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
else
  # The files of one target are checked together, as they are compiled.
  folder=build/sanitize
  build sanitize ae_headers
  mapfile -t unities < <(sed -n 's|^ *"file": "\(.*/Unity/.*\)",$|\1|p' "$folder/compile_commands.json")
  mapfile -t sources < <(printf '%s\n' "${unities[@]}" "${sources[@]/#/$root/}" |
    grep -vxFf <(sed -n 's/^#include "\(.*\)"$/\1/p' "${unities[@]}"))
fi

# Headers are checked with the sources that include them. The largest go first, to end together.
stat --format '%s %n' "${sources[@]}" | sort -rn | cut -d ' ' -f 2- |
  xargs -d '\n' -n 1 -P "$jobs" clang-tidy-22 -p "$folder" --quiet --extra-arg=-fno-caret-diagnostics \
    --extra-arg=--gcc-install-dir="$(dirname "$(g++ -print-libgcc-file-name)")"
