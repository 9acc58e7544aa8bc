#!/usr/bin/env bash
set -euo pipefail
# The packaged Abseil and fmt were built against libstdc++.
export CXXFLAGS=${CXXFLAGS//-stdlib=libc++/}
exec "$SRC/ae-reference/fuzz/oss-fuzz-build.sh"
