#pragma once

#include <memory>
#include <string>
#include <vector>

#include "conformance/report/report.hpp"
#include "properties/search/campaign.hpp"

namespace ae::conformance {

// A loop that is ready to be judged.
struct Candidate {
  std::string name;
  std::unique_ptr<properties::Subject> subject;
  properties::Dialect dialect;
  std::string sha256;  // of a binary
};

// The binary of that name, or with no name every configuration of the reference.
// Throws CannotJudge.
std::vector<Candidate> candidates_named(const std::string& name);

// Shares the plan's scenarios among the candidates, and gives a verdict for every clause.
Report assess(const std::vector<Candidate>& candidates, properties::Plan plan);

}  // namespace ae::conformance
