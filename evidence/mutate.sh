#!/usr/bin/env bash
# Plants faults in copies of the loop, and rewrites docs/mutants.md and docs/evidence.md.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/cmake/setup.sh"
need python3 util-linux clang-22 lld-22
build release ae-conform ae_trial switched_loop
status=0
python3 -B "$root/evidence/mutate.py" "$@" || status=$?
(($# == 0)) || exit "$status"
need redis-tools wrk
need_conda "${packaged_servers[@]}"
python3 -B "$root/evidence/accuracy.py"
exit "$status"
