#pragma once

#include <map>
#include <string>
#include <vector>

#include "conformance/ae/target.hpp"
#include "conformance/report/report.hpp"
#include "properties/search/campaign.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {

// What one report is about: a foreign loop, or the reference in several configurations.
struct Candidate {
  std::string name;
  std::string sha256;  // of a binary, or of a loop's source
  bool is_the_reference = false;
  std::vector<properties::Probed> loops;
};

// Each throws CannotJudge.
Candidate candidate_for(const Target& target);
inline Candidate candidate_named(const std::string& name) { return candidate_for(Target{name}); }
// Empty names stand for all. With every poller comes libae, judged as a foreign loop is.
Candidate the_reference(const std::string& poller = {}, const std::string& clock = {});

struct Assessment {
  Report report;
  std::map<std::string, properties::Series> witnesses{};  // for each broken clause, by its id
};

// Gives a verdict for every clause. Generated scenarios are shared among the candidate's loops, and
// enumerated ones are run on each.
Assessment assess(const Candidate& candidate, const properties::Plan& plan);

}  // namespace ae::conformance
