#!/usr/bin/env bash
# without_cmake.sh COMPILER: builds the example from a checkout as docs/fuzz-kit.md says, and replays.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
program=$(mktemp)
trap 'rm -f "$program"' EXIT
"$1" -std=c++20 -I . fuzz/harness.cpp fuzz/example_parser.cpp fuzz/kit/replay.cpp -o "$program"
"$program" fuzz/corpus/parser
