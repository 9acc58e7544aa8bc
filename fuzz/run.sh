#!/usr/bin/env bash
# ./run fuzz. docs/fuzzing.md describes it.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/cmake/setup.sh"
source "$root/fuzz/fuzzers.sh"
folder=$root/build/fuzz

usage() {
  cat <<END
usage: ./run fuzz [MODE] [--seconds N] [--jobs N] [--seed N] [FUZZER...]

  (no mode)           fuzz each for N seconds, 20 by default
  replay FUZZER FILE  run one finding again
  coverage            measure how much of resp/ the committed corpus reaches
  plant               plant a bug for each in a copy of the tree; each has N seconds, 300 by default
  minimise            refresh the committed corpus with the best that earlier runs have found

  --jobs N            how many processes run each fuzzer; by default one for each core
  --seed N            the first process's seed; by default a fresh one, which is printed

Fuzzers: ${fuzzers[*]} example_parser
Exit status: 0 all is well, 1 a finding or a missed bug or target, 2 could not run.
END
}

# The sanitize build's programs are fuzzers already, so after ./run test nothing is compiled.
build_fuzzers() {
  need "${build_packages[@]}" "${clang_packages[@]}"
  grep -qs '^AE_FUZZ_ENGINE:.*=-' "$root/build/sanitize/CMakeCache.txt" ||
    run_cmake --preset sanitize "$warnings_option"
  compile "$root/build/sanitize" "${@/#/fuzz_}"
  programs=$root/build/sanitize/fuzzers
}

# start_engine FUZZER SEED CORPUS...
start_engine() {
  local dictionary options
  dictionary=$(dictionary_of "$1")
  read -r -a options <<<"$(options_of "$1")"
  # Recording where each block was allocated and freed is left to the replay of a finding.
  local quick=malloc_context_size=2:quarantine_size_mb=10:max_uar_stack_size_log=16
  ASAN_OPTIONS=$quick:${ASAN_OPTIONS-} "$programs/$1" "${limits[@]/#/-}" "${options[@]/#/-}" \
    ${dictionary:+"-dict=$dictionary"} -seed="$2" -max_total_time="$seconds" -print_final_stats=1 \
    -artifact_prefix="$folder/findings/$1-" "${@:3}" &>"$log.$2" &
}

# run_engines FUZZER CORPUS...: they share what they find, and the first finding stops them all.
run_engines() {
  local job status=0 running
  for ((job = 0; job < jobs; job++)); do start_engine "$1" "$((seed + job))" "${@:2}"; done
  for ((job = 0; job < jobs && status == 0; job++)); do wait -n || status=1; done
  mapfile -t running < <(jobs -pr)
  ((${#running[@]} == 0)) || kill "${running[@]}" || true
  wait
  return "$status"
}

# fuzz_one FUZZER CORPUS...: adds to the first corpus. Sets $log, $runs, $wall and $cpu.
fuzz_one() {
  local status=0 user system TIMEFORMAT='%0R %3U %3S'
  log=$folder/logs/$1.log
  mkdir -p "$2" "$folder/logs" "$folder/findings"
  rm -f "$log"*
  { time run_engines "$@" || status=$?; } 2>"$log.time"
  read -r wall user system < <(tail -n 1 "$log.time")
  cpu=$((10#${user//[.,]/} + 10#${system//[.,]/} + 1)) # in milliseconds, and never 0
  cat "$log".[0-9]* >"$log"
  rm "$log".*
  runs=$(awk '/^stat::number_of_executed_units/ { sum += $2 } END { printf "%.0f", sum }' "$log")
  return "$status"
}

cause_in() { grep -a -m 1 -E 'ORACLE BROKEN|ERROR: |runtime error|Assertion' "$1"; }

fuzz() {
  local name result finding status=0 row='%-18s %11s %8s %6s %10s  %s\n'
  build_fuzzers "$@"
  echo "Seed $seed, with $jobs at a time. To use it again, add --seed $seed."
  printf "$row" fuzzer executions seconds CPU-s per-CPU-s result
  for name; do
    result=clean
    fuzz_one "$name" "$folder/corpus/$name" "$(corpus_of "$name")" || result=FINDING
    printf "$row" "$name" "$runs" "$wall" "$((cpu / 1000))" "$((1000 * runs / cpu))" "$result"
    [[ $result == FINDING ]] || continue
    status=1
    echo "  $(cause_in "$log")"
    echo "  The whole report: $log"
    while read -r finding; do
      echo "  Again: ./run fuzz replay $name '$finding'"
      echo "  That file in base64, for when only this output is kept: $(base64 -w 0 "$finding")"
    done < <(sed -n 's|.*Test unit written to ||p' "$log" | sort -u)
  done
  return "$status"
}

replay() {
  build_fuzzers "$1"
  "$programs/$1" "${limits[@]/#/-}" "$2" || return 1
}

# serve_corpus PROGRAM: sends each of the parser's inputs to ae-server, on a connection of its own.
serve_corpus() {
  local ready file pid
  rm -f "$folder/appendonly.aof"
  coproc { exec timeout 60 "$1" --port 0 --appendonly yes --dir "$folder"; }
  pid=$COPROC_PID
  until [[ ${ready-} =~ 127\.0\.0\.1:([0-9]+) ]]; do
    read -r -u "${COPROC[0]}" ready || give_up "ae-server did not start"
  done
  for file in "$(corpus_of parser)"/*; do cat "$file" >"/dev/tcp/127.0.0.1/${BASH_REMATCH[1]}"; done
  kill "$pid"
  wait "$pid" || give_up "ae-server did not stop cleanly"
}

coverage() {
  local name objects=() folder=$root/build/fuzz-coverage
  need "${build_packages[@]}" "${clang_packages[@]}"
  run_cmake --preset sanitize -B "$folder" "$warnings_option" -DAE_FUZZ_ENGINE= \
    -DAE_INSTRUMENT="-O0;-fprofile-instr-generate;-fcoverage-mapping"
  compile "$folder" "${@/#/fuzz_}" ae-server
  rm -f "$folder"/*.profraw
  for name; do
    LLVM_PROFILE_FILE=$folder/$name.profraw "$folder/fuzzers/$name" "$(corpus_of "$name")" \
      2>"$folder/$name.log" || give_up "$name fails on its corpus; see $folder/$name.log"
    objects+=(-object "$folder/fuzzers/$name")
  done
  # No fuzzer links main.cpp.
  LLVM_PROFILE_FILE=$folder/ae-server.profraw serve_corpus "$folder/bin/ae-server"
  llvm-profdata-22 merge -o "$folder/corpus.profdata" "$folder"/*.profraw
  local what=(-instr-profile "$folder/corpus.profdata" "${objects[@]}" -object "$folder/bin/ae-server"
    -sources "$root/resp")
  llvm-cov-22 show -show-instantiations=false "${what[@]}" >"$folder/lines.txt"
  echo "Line by line: $folder/lines.txt"
  llvm-cov-22 report -show-branch-summary=false "${what[@]}" | awk '
    $NF ~ /%$/ { printf "%-28s %5d of %5d lines %8s\n", $1, $8 - $9, $8, $10 }
    $1 == "TOTAL" { enough = $10 + 0 >= 95 }
    END { exit !enough }'
}

# Each fuzzer starts from an empty corpus, so it has to find the bug, not remember it.
plant() {
  source "$root/fuzz/planted_bugs.sh"
  local name original missed=0 tree=$root root=$root/build/fuzz-planted
  local folder=$root/build/fuzz
  need rsync
  mkdir -p "$root"
  rsync -rl --checksum --delete --exclude={/build,/.git,node_modules} "$tree/" "$root"
  for name; do
    planted_bug "$name"
    original=$(<"$tree/$file")
    [[ $original == *"$right"* ]] || give_up "$file no longer holds \"$right\": update fuzz/planted_bugs.sh"
    printf '%s\n' "${original/"$right"/"$wrong"}" >"$root/$file"
    build_fuzzers "$name"
    cp "$tree/$file" "$root/$file"
    rm -rf "$folder/corpus/$name"
    if fuzz_one "$name" "$folder/corpus/$name"; then
      echo "$name MISSED that $bug, in $runs executions"
      missed=1
    else
      echo "$name found that $bug, after $runs executions and $cpu ms of processor time"
      echo "  $(cause_in "$log")"
    fi
  done
  return "$missed"
}

# Files named by their hash are the engine's. The others were written to be read, and stay.
minimise() {
  local name corpus found features=$folder/features.txt
  need python3
  build_fuzzers "$@"
  for name; do
    corpus=$(corpus_of "$name") found=$folder/corpus/$name
    [[ $name != server_sockets && $name != example_parser ]] || continue # they borrow theirs
    rm -rf "$features" "$folder/merged"
    mkdir -p "$found" "$folder/merged"
    "$programs/$name" -set_cover_merge=1 -use_counters=0 -merge_control_file="$features" \
      "$folder/merged" "$corpus" "$found" &>"$folder/merge.log" ||
      give_up "merging failed; see $folder/merge.log"
    python3 "$root/fuzz/keep_best.py" "$features" "$corpus"
  done
}

mode=fuzz seconds=20 seed=$((RANDOM * 30000 + RANDOM + 1)) chosen=() finding=
case ${1-} in
  plant) mode=$1 seconds=300 && shift ;;
  coverage | minimise) mode=$1 && shift ;;
  replay)
    (($# == 3)) || give_up "replay takes a fuzzer and a file"
    [[ -f $3 ]] || give_up "there is no file $3"
    mode=$1 finding=$3 && set -- "$2"
    ;;
esac
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --seconds | --jobs | --seed)
      [[ ${2-} =~ ^[1-9][0-9]{0,8}$ ]] || give_up "$1 takes a whole number above 0, of up to 9 digits"
      printf -v "${1#--}" %s "$2" && shift
      ;;
    *)
      [[ $1 != *' '* && " ${fuzzers[*]} example_parser " == *" $1 "* ]] ||
        give_up "there is no fuzzer \"$1\"; ./run fuzz --help lists them"
      chosen+=("$1")
      ;;
  esac
  shift
done
((${#chosen[@]})) || chosen=("${fuzzers[@]}")
"$mode" "${chosen[@]}" ${finding:+"$finding"}
