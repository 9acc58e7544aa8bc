#!/usr/bin/env bash
# Measures how much of the loop the suite reaches, and rewrites the coverage in docs/mutants.md.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/cmake/setup.sh"
need python3 util-linux clang-22 lld-22 llvm-22 libclang-rt-22-dev
build release ae_trial
exec python3 -B "$root/evidence/measure_coverage.py" "$@"
