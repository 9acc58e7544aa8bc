#!/usr/bin/env bash
# Judges each packaged ae, and rewrites docs/matrix.md and evidence/failures.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/cmake/setup.sh"
need python3 redis-tools wrk
need_conda "${packaged_servers[@]}"
build release ae-conform ae_c real_kernel same_traces
exec python3 -B "$root/evidence/matrix.py" "$@"
