#!/usr/bin/env bash
# Builds and runs the benchmarks, and writes their report.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/cmake/setup.sh"
folder=$root/build/release/bench

usage() {
  cat <<'END'
usage: ./run bench [--rounds N] [--only TEXT] [GROUP...]

  GROUP        timers, sockets, simulation, spawn or server (all five)
  --rounds N   samples of each figure (5)
  --only TEXT  just the tables whose id contains TEXT, such as timers-expire

The first four groups together rewrite docs/performance.md, and server rewrites
docs/server-performance.md. With fewer groups, or with either option, the report is printed instead.
The samples are left in build/release/bench/GROUP.jsonl. It needs Linux and a quiet machine.
END
}

rounds_were_chosen=0
groups=()
export AE_BENCH_ROUNDS=5 AE_BENCH_ONLY=
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --rounds)
      [[ ${2-} =~ ^[1-9][0-9]{0,3}$ ]] || give_up "--rounds takes a number from 1 to 9999"
      AE_BENCH_ROUNDS=$2 rounds_were_chosen=1 && shift
      ;;
    --only)
      [[ -n ${2-} ]] || give_up "--only takes part of a table's id, such as timers-expire"
      AE_BENCH_ONLY=$2 && shift
      ;;
    -*) usage >&2 && exit 2 ;;
    *) groups+=("$1") ;;
  esac
  shift
done

configure release
cmake "$root/build/release" >/dev/null
mapfile -t known <"$folder/groups"
((${#groups[@]})) || groups=("${known[@]}")
for group in "${groups[@]}"; do
  grep -qxFe "$group" "$folder/groups" || give_up "there is no group $group. Choose from: ${known[*]}"
done

peers=(libasio-dev libev-dev libevent-dev libuv1-dev libhiredis-dev redis-tools)
need "${peers[@]}" python3-matplotlib
need_conda redis-server=7.4.7 redis-server=8.8.0 valkey-server=9.1.0
build release "${groups[@]/#/bench_}"

for group in "${groups[@]}"; do
  SECONDS=0
  "$folder/bench_$group" >"$folder/$group.jsonl" || give_up "the group $group failed; its message is above"
  echo "run: $group took $SECONDS s" >&2
done

# report PAGE INTRODUCTION GROUP...: a page in docs/ is replaced only by a whole run of its groups.
report() {
  local page=$1 introduction=$root/bench/$2 group samples=()
  shift 2
  for group; do
    if [[ " ${groups[*]} " == *" $group "* && -s $folder/$group.jsonl ]]; then
      samples+=("$folder/$group.jsonl")
    fi
  done
  ((${#samples[@]})) || return 0
  local destination=$folder options=()
  if ((${#samples[@]} == $#)) && [[ -z $AE_BENCH_ONLY ]]; then
    options=(--introduction "$introduction" --packages "${peers[@]}")
    ((rounds_were_chosen)) || destination=$root/docs
  fi
  "$root/bench/report.py" "$destination/$page" "${samples[@]}" "${options[@]}"
  [[ $destination != "$folder" ]] || cat "$destination/$page"
  echo "run: wrote $destination/$page" >&2
  reported=1
}

reported=0
report performance.md introduction.md timers sockets simulation spawn
report server-performance.md server/introduction.md server
((reported)) || give_up "no table's id contains $AE_BENCH_ONLY"
