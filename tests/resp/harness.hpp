#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "conformance/resp/model.hpp"
#include "conformance/resp/streams.hpp"
#include "resp/store/connection.hpp"
#include "resp/store/replay.hpp"

namespace ae::resp {

using conformance::Dump;
using conformance::dump_of;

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
