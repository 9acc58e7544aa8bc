#include "properties/search/campaign.hpp"

#include <algorithm>

#include "properties/search/generator.hpp"
#include "properties/search/harmless.hpp"
#include "sim_poller/random.hpp"

namespace ae::properties {
namespace {

constexpr int most_alike = 3;       // inquiries into breaches of one clause, with the same doubts
constexpr int most_inquiries = 12;  // into one scenario
constexpr int most_detours = 8;     // around known hazards, in one scenario
constexpr std::uint64_t scenarios_for_a_doubt = 400;
constexpr std::uint64_t longest_warm_up = 4000;

}  // namespace

bool Campaign::is_worth_an_inquiry(const Breach& breach, const Verdict& verdict) {
  const ClauseSet doubts = breach.doubts.all() | hazards_before(breach, verdict);
  if (!casebook_.is_news(breach.clause, doubts)) return false;
  return ++inquiries_[{breach.clause, doubts.clauses()}] <= most_alike;
}

// An inquiry may find that a hazard was to blame for more than its own breach, or turn up another
// defect than the one that it began with. So the scenario is judged again after each.
Verdict Campaign::examine(const Scenario& scenario) {
  Verdict verdict = examiner_.examine(scenario, known(), findings_.reach);
  for (int round = 0; round < most_inquiries; ++round) {
    const auto first_at = [&](Level level) {
      return std::ranges::find_if(verdict.breaches, [&](const Breach& breach) {
        return breach.clause.level() == level && is_worth_an_inquiry(breach, verdict);
      });
    };
    // The gravest first, since a wasted wake-up may come of it.
    auto breach = first_at(Level::must);
    if (breach == verdict.breaches.end()) breach = first_at(Level::should);
    if (breach == verdict.breaches.end()) break;

    std::optional<Witness> witness = inquire(examiner_, casebook_, verdict, *breach, shrinking_);
    if (!witness) break;
    witness->found_after = findings_.scenarios;
    casebook_.add(std::move(*witness));
    findings_.failures = casebook_.failures();
    Reach unused;
    verdict = examiner_.examine(scenario, known(), unused);
  }
  return verdict;
}

// Whatever follows a known hazard is no evidence, and is not dropped either: it is judged in the
// same scenario with that hazard made harmless.
void Campaign::examine_around_known_hazards(const Scenario& scenario) {
  Verdict verdict = examine(scenario);
  const bool is_harmless = verdict.ending == Ending::finished && verdict.hazards.empty();
  if (is_harmless && harmless_scenarios_.size() < findings_.scenarios / 10) {
    if (harmless_scenarios_.size() < longest_warm_up) harmless_scenarios_.push_back(scenario);
  }
  if (verdict.ending != Ending::known_hazard) return;
  Scenario detour = scenario;
  for (int count = 0; count < most_detours && verdict.ending == Ending::known_hazard; ++count) {
    detour = harmless_forms(detour, verdict.hazards.back().clause, verdict.hazards).front();
    verdict = examine(detour);
  }
}

void Campaign::judge(const Scenario& scenario) {
  ++findings_.scenarios;
  findings_.steps += scenario.steps.size();
  examine_around_known_hazards(scenario);
}

// A subject with known defects has its process replaced too often for a fault to build up in it.
void Campaign::endure() {
  if (findings_.failures.empty()) return;
  for (const Scenario& scenario : harmless_scenarios_) {
    if (examiner_.has_patience()) examine(scenario);
  }
}

// Whether a breach is a finding of its own can hang on a clause that the run has not aimed at.
void Campaign::settle_doubts() {
  for (ClauseSet open; !(open = casebook_.open_doubts() - tried_).empty();) {
    const Clause aim = open.clauses().front();
    tried_.insert(aim);
    if (unmet_need(aim, examiner_.dialect())) continue;
    for (std::uint64_t seed = 0; seed < scenarios_for_a_doubt && examiner_.has_patience(); ++seed) {
      if (known().contains(aim)) break;
      sim::Choices choices{seed};
      examine_around_known_hazards(generate(choices, aim, known()));
    }
  }
}

std::vector<Failure> Campaign::replay(const Series& series) {
  for (const Scenario& scenario : series) {
    for (std::size_t time = 0; time < scenario.times && examiner_.has_patience(); ++time)
      examine(scenario);
  }
  const Casebook shown = casebook_;
  settle_doubts();

  std::vector<Failure> failures;
  ClauseSet listed;
  const auto list = [&](Witness witness, std::string message, std::optional<Clause> head = {}) {
    if (listed.contains(witness.clause)) return;
    listed.insert(witness.clause);
    witness.message = std::move(message);
    failures.push_back({std::move(witness), head});
  };
  const std::map<Clause, Failure> in_these_traces = shown.failures();
  for (const auto& [clause, failure] : in_these_traces) {
    if (casebook_.head_of(clause) == clause) list(failure.witness, failure.witness.as_first_seen);
  }
  for (const auto& [clause, failure] : in_these_traces) {
    const Clause head = casebook_.head_of(clause).value();
    const Witness& cause = findings_.failures.at(head).witness;
    list(cause, "in another scenario, " + cause.message);
    if (findings_.failures.contains(clause))
      list(failure.witness, failure.witness.as_first_seen, head);
  }
  return failures;
}

void Campaign::take_turn(const Scenario& scenario, const Plan& plan) {
  judge(scenario);
  if (plan.on_progress) plan.on_progress(findings_);
  const auto has_a_final_failure = [&] {
    return plan.stops_at && std::ranges::any_of(findings_.failures, [&](const auto& failure) {
             return !failure.second.follows_from && plan.stops_at(failure.first);
           });
  };
  if (has_a_final_failure()) settle_doubts();
  if (has_a_final_failure()) findings_.stopped = Stopped::at_a_failure;
  if (!examiner_.has_patience()) findings_.stopped = Stopped::out_of_patience;
}

void Campaign::run(const Plan& plan) {
  plan.exhaustive ? run_enumerated(plan) : run_generated(plan);
  if (findings_.stopped != Stopped::no) return;
  endure();
  settle_doubts();
}

void Campaign::run_enumerated(const Plan& plan) {
  for (const Family& family : families_in(*plan.exhaustive)) {
    const std::uint64_t size = family.size();
    for (auto number = plan.shard; number < size && findings_.stopped == Stopped::no;
         number += plan.shards) {
      take_turn(family[number], plan);
    }
  }
}

void Campaign::run_generated(const Plan& plan) {
  std::vector<Clause> aims = plan.aims;
  if (aims.empty()) aims.assign(all_clauses.begin(), all_clauses.end());
  std::erase_if(aims, [&](Clause aim) { return unmet_need(aim, examiner_.dialect()).has_value(); });
  if (aims.empty()) return;

  // Plain defects first, in scenarios that have no hazard to rule out.
  const std::uint64_t warm_up =
      std::min<std::uint64_t>(plan.scenarios / plan.shards / 10, longest_warm_up);
  sim::Random seeds{plan.seed};
  for (std::uint64_t number = 0; number < plan.scenarios && findings_.stopped == Stopped::no;
       ++number) {
    sim::Choices choices{seeds.next()};
    if (number % plan.shards != plan.shard) continue;
    const std::uint64_t turn = number / plan.shards;
    const bool warming_up = turn < warm_up;
    ClauseSet avoid = warming_up ? ClauseSet::all() : known();
    if (warming_up && !known().contains("SLEEP-6")) avoid.erase("SLEEP-6");
    const Clause aim = warming_up ? all_clauses[turn % Clause::count] : aims[turn % aims.size()];
    const auto start = std::chrono::steady_clock::now();
    take_turn(generate(choices, aim, avoid), plan);
    findings_.time[aim] += std::chrono::steady_clock::now() - start;
  }
}

}  // namespace ae::properties
