# Sourced by run.sh: for each fuzzer, a bug that `./run fuzz plant` puts in a copy of the tree.

# planted_bug FUZZER: sets $bug, and the $file in which the text $right becomes $wrong.
planted_bug() {
  case $1 in
    parser)
      bug="a header split between its CR and LF stalls the connection"
      file=resp/request_reader.cpp
      right='at_.searched = std::min(found, allowed.size());'
      wrong='at_.searched = found + 1 == allowed.size() ? found + 1 : std::min(found, allowed.size());'
      ;;
    server_simulated)
      bug="a short write loses the rest of the replies"
      file=resp/server/server.cpp
      right='output.remove_prefix(*count);'
      wrong='output.remove_prefix(bytes.size());'
      ;;
    server_sockets)
      bug="the poll poller loses track of the entry that it moves"
      file=real_pollers/poll.hpp
      right='position(entries_.back().fd) = position(fd);'
      wrong=''
      ;;
    append_only_file)
      bug="repairing a torn tail keeps half a transaction"
      file=resp/store/replay.cpp
      right='if (!session_.transaction) whole_ ='
      wrong='whole_ ='
      ;;
    durability)
      bug="the journal does not go on from the end of a compacted file"
      file=resp/server/compaction.cpp
      right='store_.journal = std::move(store_.snapshot->journal());'
      wrong=''
      ;;
    loop)
      bug="readiness is delivered to a descriptor that was closed and reused since the poll"
      file=ae/event_loop.hpp
      right='if (poll <= slot.stale_up_to.get()) return false;'
      wrong=''
      ;;
    scenario_reader)
      bug="a refusal quotes control characters unescaped"
      file=sim_poller/text/quoting.cpp
      right="byte < ' ' || byte > '~'"
      wrong="byte > '~'"
      ;;
    trace_reader)
      bug="a trace may return from a call that it never made"
      file=properties/scenario/trace_validation.cpp
      right=' || !brackets.admit(record.event)'
      wrong=''
      ;;
    example_parser)
      bug="a payload's terminator is checked before all of it has arrived"
      file=fuzz/example_parser.cpp
      right='rest.size() < std::size_t{*length} + 2'
      wrong='rest.size() < std::size_t{*length} + 1'
      ;;
  esac
}
