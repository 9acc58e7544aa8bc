#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "conformance/resp/cases/case.hpp"
#include "conformance/resp/contact/server_under_test.hpp"

namespace ae::conformance {

// What the user has asked of a run.
struct RespPlan {
  std::optional<std::vector<Case>> own_cases;  // in place of the built-in ones and the streams
  std::uint64_t streams = 500;
  std::uint64_t seed = 1;
  std::uint64_t shard = 0;  // from 0
  std::uint64_t shards = 1;
  Patience timeout{1000};
  Access access;
  bool disposable = false;  // the server's data may be erased
  bool wire_only = false;
  std::set<Rule> wanted;
  std::set<Rule> known;
  std::function<bool()> is_interrupted = [] { return false; };  // asked between cases
};

}  // namespace ae::conformance
