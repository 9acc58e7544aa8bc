#!/usr/bin/env bash
# Judges each packaged ae, and rewrites docs/matrix.md and evidence/failures.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/cmake/setup.sh"
need python3 redis-tools wrk
need_conda redis-server={6.2.6,7.2,7.4.7,8.8.0} valkey-server=9.1.0
build release ae-conform ae_c real_kernel same_traces
exec python3 -B "$root/evidence/matrix.py" "$@"
