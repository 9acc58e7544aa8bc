# Sourced by run.sh and oss-fuzz-build.sh, with $root set: the fuzzers, and what each starts from.

fuzzers=(parser server_simulated server_sockets append_only_file durability loop scenario_reader
  trace_reader)

# The example of a user's parser takes the same inputs as ours, and the two servers share theirs.
corpus_of() {
  local name=${1#example_}
  echo "$root/fuzz/corpus/${name/#server_*/server}"
}

# Prints nothing for the inputs that have no words.
dictionary_of() {
  case $1 in
    loop | trace_reader) ;;
    scenario_reader) echo "$root/fuzz/dictionaries/scenario.dict" ;;
    durability) echo "$root/fuzz/dictionaries/durability.dict" ;;
    *) echo "$root/fuzz/dictionaries/resp.dict" ;;
  esac
}

# The engine keeps an input for taking an edge more often, too. Some fuzzers would then fill their
# corpora with long repetitions and long sleeps, which are slow and reach no more edges. And it lets
# inputs grow only once short ones find nothing new, which for some would take minutes.
options_of() {
  case $1 in
    parser | server_simulated) echo use_counters=0 ;;
    durability) echo use_counters=0 len_control=0 ;;
    loop | trace_reader) echo len_control=0 ;;
  esac
}

# Inputs are short, so an allocation past the limit can only follow a declared length.
limits=(max_len=2048 malloc_limit_mb=128 timeout=60 entropic_scale_per_exec_time=1 print_funcs=0)
