#include "conformance/ae/assessment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <utility>

#include "conformance/ae/foreign_subject.hpp"
#include "properties/scenario/scenario_text.hpp"
#include "properties/subjects/probe.hpp"
#include "properties/subjects/reference.hpp"

namespace ae::conformance {
namespace {

using namespace properties;

// With fewer scenarios than this, a clause that was never reached is no sign of a defect hiding it.
constexpr std::uint64_t ample_run = 5000;

std::string sha256_of(const std::filesystem::path& path) {
  const std::string bytes =
      (std::ostringstream{} << std::ifstream{path, std::ios::binary}.rdbuf()).str();
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool hides_clauses(const Findings& findings) {
  return !findings.failures.empty() && findings.scenarios >= ample_run;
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
    row.hidden = hides_clauses(findings);
    row.detail = findings.ended_early      ? "never reached; the run ended early"
                 : hides_clauses(findings) ? "never reached; a broken clause may hide it"
                                           : "never reached; run more --scenarios";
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
    if (findings.ended_early) report.stopped_because = "too many cases spun or blocked";
    for (const Clause clause : all_clauses) {
      add_to(report.rows[clause.index()], clause, candidate.dialect, findings);
    }
    if (findings.ended_early) break;
  }
  // A scope is not meant to reach every clause.
  if (plan.exhaustive) {
    report.partial = true;
    std::erase_if(report.rows, [&](const Row& row) {
      return row.outcome == Outcome::not_reached &&
             std::ranges::count(plan.aims, row.id, &Clause::id) == 0;
    });
  }
  return report;
}

}  // namespace ae::conformance
