#include "conformance/assessment.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <sstream>
#include <utility>

#include "conformance/foreign_subject.hpp"
#include "properties/probe.hpp"
#include "properties/reference.hpp"
#include "properties/scenario_text.hpp"

namespace ae::conformance {
namespace {

using namespace properties;

std::string sha256_of(const std::filesystem::path& path) {
  const std::string bytes =
      (std::ostringstream{} << std::ifstream{path, std::ios::binary}.rdbuf()).str();
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

void add_to(Row& row, Clause clause, const Dialect& dialect, const Findings& findings) {
  row.reach += findings.reach[clause];
  if (row.outcome == Outcome::broken) return;
  if (const auto found = findings.failures.find(clause); found != findings.failures.end()) {
    const Failure& failure = found->second;
    row.outcome = Outcome::broken;
    row.detail = failure.violation.message;
    row.reproducer = text(failure.scenario);
    row.found_after = failure.found_after;
  } else if (const auto need = unmet_need(clause, dialect)) {
    if (row.outcome == Outcome::unsupported) row.detail = fmt::format("needs {}", *need);
  } else if (row.reach > 0) {
    row.outcome = Outcome::passed;
    row.detail.clear();
  } else {
    row.outcome = Outcome::not_reached;
    row.detail = findings.failures.empty() ? "never reached; run more --scenarios"
                                           : "never reached; a broken clause may hide it";
  }
}

Candidate ready(std::string name, std::unique_ptr<Subject> subject, std::string sha256 = {}) {
  const Dialect dialect = probe(*subject);
  return {std::move(name), std::move(subject), dialect, std::move(sha256)};
}

}  // namespace

std::vector<Candidate> candidates_named(const std::string& name) {
  std::vector<Candidate> candidates;
  if (name.empty()) {
    for (const Configuration& configuration : reference_configurations()) {
      candidates.push_back(ready(configuration.name, configuration.make()));
    }
  } else {
    const Binary binary = inspect(name);
    candidates.push_back(ready(name, start_subject(binary), sha256_of(binary.path)));
  }
  return candidates;
}

Report assess(const std::vector<Candidate>& candidates, Plan plan) {
  Report report{.tool = "ae-conform",
                .spec_version = std::string{spec::version},
                .subject = candidates.front().name,
                .subject_sha256 = candidates.front().sha256,
                .dialect = text(candidates.front().dialect)};
  if (candidates.size() > 1) {
    std::vector<std::string> names;
    for (const Candidate& candidate : candidates) names.push_back(candidate.name);
    report.subject = "the reference";
    report.dialect = fmt::format("each of {}", fmt::join(names, ", "));
  }
  for (const Clause clause : all_clauses) {
    report.rows.push_back({std::string{clause.id()}, clause.level(), std::string{clause.title()},
                           Outcome::unsupported});
  }

  // Shards of shards, so that each candidate meets different scenarios.
  const std::uint64_t outer_shards = std::exchange(plan.shards, plan.shards * candidates.size());
  for (const Candidate& candidate : candidates) {
    Campaign campaign{*candidate.subject, candidate.dialect};
    campaign.run(plan);
    plan.shard += outer_shards;
    const Findings& findings = campaign.findings();
    report.cases += findings.scenarios;
    report.hides_clauses |= !findings.failures.empty();
    for (const Clause clause : all_clauses) {
      add_to(report.rows[clause.index()], clause, candidate.dialect, findings);
    }
  }
  return report;
}

}  // namespace ae::conformance
