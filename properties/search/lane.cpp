#include "properties/search/lane.hpp"

#include <exception>
#include <utility>

#include "properties/search/harmless.hpp"
#include "properties/search/plan.hpp"

namespace ae::properties {
namespace {

constexpr int most_inquiries = 12;  // into one scenario
constexpr int most_detours = 8;     // around known hazards, in one scenario

Suspicion suspicion_of(const Breach& breach, const Verdict& verdict) {
  return {breach.clause, breach.doubts.all() | hazards_before(breach, verdict)};
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  for (const Clause clause : all_clauses) reach[clause] += other.reach[clause];
  for (const auto& [clause, spent] : other.time) time[clause] += spent;
  scenarios += other.scenarios;
  steps += other.steps;
  return *this;
}

void Lane::judge_first_of(std::span<const Scenario> scenarios, std::optional<Clause> aim) {
  using Clock = std::chrono::steady_clock;
  const auto before_running = Clock::now();
  expect(scenarios);
  const auto start = Clock::now();
  unshared_time_ += start - before_running;
  const auto share = unshared_time_ / scenarios.size();
  unshared_time_ -= share;

  const Scenario& scenario = scenarios.front();
  const int patience_used = examiner_.patience_used();
  ++tally_.scenarios;
  tally_.steps += scenario.steps.size();
  const bool is_harmless = examine_around_known_hazards(scenario);
  const std::uint64_t wanted = std::min(tally_.scenarios / 10, Schedule::longest_warm_up);
  if (is_harmless && harmless_scenarios_.size() < wanted) harmless_scenarios_.push_back(scenario);
  if (aim) tally_.time[*aim] += share + (Clock::now() - start);
  if (examiner_.patience_used() > patience_used) catch_up();  // since the lanes share it
}

// Whatever follows a known hazard is no evidence, and is not dropped either: it is judged in the
// same scenario with that hazard made harmless.
bool Lane::examine_around_known_hazards(const Scenario& scenario) {
  Verdict verdict = examine(scenario);
  if (verdict.ending != Ending::known_hazard) {
    return verdict.ending == Ending::finished && verdict.hazards.empty();
  }
  Scenario detour = scenario;
  for (int count = 0; count < most_detours && verdict.ending == Ending::known_hazard; ++count) {
    detour = harmless_forms(detour, verdict.hazards.back().clause, verdict.hazards).front();
    verdict = examine(detour);
  }
  return false;
}

// An inquiry may find that a hazard was to blame for more than its own breach, or turn up another
// defect than the one that it began with. So the scenario is judged again after each.
Verdict Lane::examine(const Scenario& scenario) {
  Verdict verdict = examiner_.examine(scenario, known(), tally_.reach);
  for (int inquiries = 0; inquiries < most_inquiries;) {
    const Breach* const breach = gravest_news(verdict);
    if (breach == nullptr) break;
    if (!meet({.claim = suspicion_of(*breach, verdict)})) {
      verdict = examiner_.reconsider(known());  // another lane has got there first
      continue;
    }
    ++inquiries;
    const Series history = examiner_.history();
    examiner_.watch_for_a_stray_death(known());
    const bool has_a_witness = find_a_witness(history, verdict, *breach);
    if (const auto death = examiner_.stop_watching()) follow_up(*death);
    if (!has_a_witness) break;
    Reach unused;
    verdict = examiner_.examine(scenario, known(), unused);
  }
  return verdict;
}

bool Lane::find_a_witness(const Series& history, const Verdict& verdict, const Breach& breach) {
  std::optional<Witness> witness =
      inquire(examiner_, team_.casebook(), history, verdict, breach, shrinking_);
  if (!witness) return false;
  witness->found_after = team_.scenarios();
  meet({.witness = std::move(witness)});
  return true;
}

// It may never come again. But what has become known since may account for it.
void Lane::follow_up(const Examiner::StrayDeath& death) {
  const Breach& breach = death.verdict.breaches.back();
  const Suspicion suspicion = suspicion_of(breach, death.verdict);
  if (!(suspicion.doubts & known()).empty() || !team_.is_worth_an_inquiry(suspicion)) return;
  if (meet({.claim = suspicion})) find_a_witness(death.history, death.verdict, breach);
}

// A MUST comes first, since a wasted wake-up may come of it.
const Breach* Lane::gravest_news(const Verdict& verdict) const {
  for (const Level level : {Level::must, Level::should}) {
    for (const Breach& breach : verdict.breaches) {
      if (breach.clause.level() != level) continue;
      if (team_.is_worth_an_inquiry(suspicion_of(breach, verdict))) return &breach;
    }
  }
  return nullptr;
}

bool Lane::meet(Team::Report report) {
  report.scenarios = tally_.scenarios;
  report.patience_used = examiner_.patience_used();
  const bool may_inquire = team_.meet(number_, std::move(report));
  examiner_.share_patience(team_.patience_used());
  return may_inquire;
}

Lane::Membership Lane::join_the_team() {
  team_.join();
  return Membership{this};
}

// A lane that cannot go on ends the run for the others too.
void Lane::Leave::operator()(Lane* lane) const {
  const bool has_failed = std::uncaught_exceptions() > 0;
  lane->team_.leave(
      lane->number_,
      {lane->tally_.scenarios, has_failed ? Examiner::patience : lane->examiner_.patience_used()});
}

}  // namespace ae::properties
