#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "conformance/resp/answer.hpp"
#include "resp/store/connection.hpp"

namespace ae::conformance {

// An empty store that holds no request back, on a day when no generated deadline has passed.
struct ModelStore : resp::Store {
  ModelStore() : Store(/*hash_seed=*/0) {
    using namespace std::chrono;
    now = sys_days{2025y / January / 1};
    limits.pause_above = limits.output_bytes;
  }
};

// What our parser and commands make of one connection's bytes, with no socket, loop or clock.
inline Answer model_answer(std::string_view bytes, resp::Store& store) {
  resp::Connection connection{/*id=*/1};
  resp::Batch batch;
  connection.receive(bytes, store, batch);
  return {connection.output().take_all(), connection.state() != resp::Session::State::open};
}

// Every value and deadline, by "DATABASE NAME".
using Dump = std::map<std::string, std::pair<std::string, resp::Expiry>>;

inline Dump dump_of(const resp::Store& store) {
  Dump dump;
  for (std::size_t index = 0; index < store.databases.size(); ++index) {
    for (resp::Position next = 0; next < resp::end_position;) {
      next = store.databases[index].visit_some(next, [&](const resp::Entry& entry) {
        dump[std::to_string(index).append(" ").append(entry.name())] = {std::string{entry.value()},
                                                                        entry.expiry()};
        return true;
      });
    }
  }
  return dump;
}

}  // namespace ae::conformance
