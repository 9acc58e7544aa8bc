#pragma once

#include <chrono>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "conformance/resp/streams.hpp"
#include "resp/store/connection.hpp"
#include "resp/store/replay.hpp"

namespace ae::resp {

// Every value and deadline, by "DATABASE NAME".
using Dump = std::map<std::string, std::pair<std::string, Expiry>>;

inline Dump dump_of(const Store& store) {
  Dump dump;
  for (std::size_t index = 0; index < store.databases.size(); ++index) {
    for (Position next = 0; next < end_position;) {
      next = store.databases[index].visit_some(next, [&](const Entry& entry) {
        dump[std::to_string(index).append(" ").append(entry.name())] = {std::string{entry.value()},
                                                                        entry.expiry()};
        return true;
      });
    }
  }
  return dump;
}

// A store and one connection to it, with no I/O, on a clock that the test moves.
struct Harness {
  Harness() { store.now = UnixTime{std::chrono::seconds{1'800'000'000}}; }

  std::string say(std::string_view requests) {
    connection.receive(requests, store, batch);
    return connection.output().take_all();
  }

  // All that can be seen of the keys that generated streams use.
  std::string contents() {
    using namespace std::literals;
    using conformance::as_multibulk;
    using Words = std::vector<std::string>;
    Connection reader{2};
    for (const char* database : {"0", "1", "15"}) {
      reader.receive(as_multibulk({"SELECT", database}), store, batch);
      for (const std::string& key : Words{"a", "b", "n", "A", "", "k\0\r\n\xff"s, "lasting"}) {
        reader.receive(as_multibulk({"GET", key}) + as_multibulk({"PTTL", key}), store, batch);
      }
    }
    return reader.output().take_all();
  }

  std::uint64_t load(std::string_view file, std::size_t piece_size = 1 << 20) {
    Replay replay{store};
    for (std::size_t at = 0; at < file.size(); at += piece_size) {
      replay.feed(file.substr(at, piece_size));
    }
    return replay.finish();
  }

  std::string file() { return std::string{file_header}.append(store.journal.unwritten().view()); }

  Store store{7};
  Connection connection{1};
  Batch batch;
};

}  // namespace ae::resp
