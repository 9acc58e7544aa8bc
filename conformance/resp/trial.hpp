#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "conformance/report/report.hpp"
#include "conformance/resp/cases.hpp"
#include "conformance/resp/server_under_test.hpp"

namespace ae::conformance {

struct TrialPlan {
  std::vector<Case> cases;
  std::uint64_t streams = 500;
  std::uint64_t seed = 1;
  std::uint64_t shard = 0;  // from 0
  std::uint64_t shards = 1;
  Patience patience{1000};
  bool disposable = false;
  bool (*interrupted)() = nullptr;
};

std::vector<std::string> resp_clause_ids();

// Sends each case and each generated stream whole and then in pieces, and shrinks what fails.
Report try_server(ServerUnderTest& server, const TrialPlan& plan);

}  // namespace ae::conformance
