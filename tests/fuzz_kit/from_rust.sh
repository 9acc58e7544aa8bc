#!/usr/bin/env bash
# from_rust.sh LIBRARIES: replays the corpus through the Rust example, whole and with a wrong sign.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
rustc --version || exit 77 # skipped
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp examples/fuzz_kit/rust/*.rs "$work"

replay() {
  rustc --edition 2021 "$work/replies.rs" -L "$1" -l ae_fuzz_replay -o "$work/replies"
  "$work/replies" fuzz/corpus/replies
}
replay "$1"
sed -i 's/Value::Integer(number(line)?)/Value::Integer(number(line)?.wrapping_abs())/' "$work/replies.rs"
(replay "$1" || true) 2>&1 | grep 'ORACLE BROKEN: a well-formed reply'
