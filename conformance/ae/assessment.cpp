#include "conformance/ae/assessment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <future>
#include <utility>

#include "conformance/ae/command.hpp"
#include "conformance/ae/files.hpp"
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
  const std::string bytes = contents_of(path);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

// "kqueue_wall" is named as the options that select it.
std::string as_options(const std::string& configuration) {
  const std::size_t split = configuration.rfind('_');
  return fmt::format("--poller {} --clock {}", configuration.substr(0, split),
                     configuration.substr(split + 1));
}

// A defect can keep a clause from being reached, but only a broken MUST excuses an untested MUST.
bool could_be_hidden(Clause clause, const Findings& findings) {
  return findings.scenarios >= ample_run &&
         std::ranges::any_of(findings.failures, [&](const auto& failure) {
           return failure.first.level() == Level::must || clause.level() != Level::must;
         });
}

void record_failure(Row& row, const Failure& failure, const std::string& where) {
  const Witness& witness = failure.witness;
  row.outcome = Outcome::broken;
  row.detail = where + witness.message;
  row.reproducer = text(witness.series);
  row.found_after = witness.found_after;
  if (failure.follows_from) row.follows_from = failure.follows_from->id();
  if (const std::string_view remedy = witness.clause.remedy(); !remedy.empty()) {
    row.evidence.push_back({"The usual cause, and the remedy", std::string{remedy}});
  }
}

void add_to(Row& row, Clause clause, const Dialect& dialect, const Findings& findings,
            const std::string& where) {
  row.reach += findings.reach[clause];
  if (const auto spent = findings.time.find(clause); spent != findings.time.end())
    row.time += spent->second;
  if (row.outcome == Outcome::broken) return;
  if (const auto found = findings.failures.find(clause); found != findings.failures.end()) {
    record_failure(row, found->second, where);
  } else if (const auto need = unmet_need(clause, dialect)) {
    if (row.outcome == Outcome::unsupported) row.detail = fmt::format("needs {}", *need);
  } else if (row.reach > 0) {
    row.outcome = clause.level() == Level::may ? Outcome::allowed : Outcome::passed;
    row.detail.clear();
  } else {
    row.outcome = Outcome::not_reached;
    row.hidden = could_be_hidden(clause, findings);
    row.detail = findings.stopped != Stopped::no ? "never reached; the run ended early"
                 : row.hidden                    ? "never reached; a broken clause may hide it"
                                                 : "never reached; run more --scenarios";
  }
}

std::string dialect_text(const Candidate& candidate) {
  if (candidate.loops.size() == 1) return text(candidate.loops.front().dialect);
  std::vector<std::string> names;
  for (const Probed& loop : candidate.loops) names.push_back(loop.name);
  return fmt::format("each of {}", fmt::join(names, ", "));
}

// Shards of shards, so that each loop meets different scenarios.
std::vector<std::future<Findings>> start_campaigns(const std::vector<Probed>& loops, Plan plan) {
  const std::uint64_t outer_shards = plan.shards;
  if (!plan.exhaustive) plan.shards *= loops.size();
  std::vector<std::future<Findings>> campaigns;
  for (const Probed& loop : loops) {
    campaigns.push_back(std::async(std::launch::async, [&loop, plan] {
      Campaign campaign{*loop.subject, loop.dialect};
      campaign.run(plan);
      return campaign.findings();
    }));
    if (!plan.exhaustive) plan.shard += outer_shards;
  }
  return campaigns;
}

}  // namespace

Candidate candidate_for(const Target& target) {
  Candidate candidate{.name = target.name, .sha256 = sha256_of(target.file), .loops = {}};
  candidate.loops.emplace_back(target.name, start_subject(target.binary));
  return candidate;
}

Candidate the_reference(const std::string& poller, const std::string& clock) {
  Candidate candidate{.name = "the reference", .sha256 = {}, .is_the_reference = true, .loops = {}};
  for (const Configuration& configuration : reference_configurations()) {
    const std::string& name = configuration.name;
    if ((poller.empty() || name.starts_with(poller + "_")) && name.ends_with(clock)) {
      candidate.loops.emplace_back(name, configuration.make());
    }
  }
  if ((poller.empty() || poller == "libae") && clock != "wall") {
    candidate.loops.emplace_back("libae_monotonic",
                                 start_subject(inspect(installed("reference.so"))));
  }
  if (candidate.loops.empty()) throw CannotJudge("libae has only the monotonic clock");
  return candidate;
}

Assessment assess(const Candidate& candidate, const Plan& plan) {
  Report report{.tool = "ae-conform",
                .spec_version = std::string{spec::version},
                .subject = candidate.name,
                .subject_sha256 = candidate.sha256,
                .dialect = dialect_text(candidate)};
  for (const Clause clause : all_clauses) {
    report.rows.push_back({std::string{clause.id()}, clause.level(), std::string{clause.title()},
                           Outcome::unsupported});
  }

  std::map<std::string, Series> witnesses;
  std::vector<std::future<Findings>> campaigns = start_campaigns(candidate.loops, plan);
  for (std::size_t index = 0; index < campaigns.size(); ++index) {
    const Probed& loop = candidate.loops[index];
    const Findings findings = campaigns[index].get();
    report.cases += findings.scenarios;
    const std::string where =
        candidate.is_the_reference ? fmt::format("with {}, ", as_options(loop.name)) : "";
    for (const Clause clause : all_clauses) {
      add_to(report.rows[clause.index()], clause, loop.dialect, findings, where);
    }
    for (const auto& [clause, failure] : findings.failures) {
      witnesses.emplace(clause.id(), failure.witness.series);
    }
    if (findings.stopped == Stopped::no) continue;
    report.stopped_because = findings.stopped == Stopped::at_a_failure
                                 ? "--fail-fast ended it"
                                 : "too many scenarios spun or blocked. Mend that failure first";
    break;
  }
  // A scope is not meant to reach every clause.
  if (plan.exhaustive) {
    report.partial = true;
    std::erase_if(report.rows, [&](const Row& row) {
      return row.outcome == Outcome::not_reached &&
             !std::ranges::contains(plan.aims, row.id, &Clause::id);
    });
  }
  return {std::move(report), std::move(witnesses)};
}

}  // namespace ae::conformance
