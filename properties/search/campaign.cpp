#include "properties/search/campaign.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "properties/search/generator.hpp"

namespace ae::properties {
namespace {

constexpr std::uint64_t most_lanes = 32;
constexpr std::uint64_t turns_between_meetings = 800;
static_assert(turns_between_meetings % Subject::most_at_once == 0);
constexpr std::uint64_t scenarios_for_a_doubt = 400;

}  // namespace

Campaign::Campaign(Subject& subject, const Dialect& dialect, Shrinking shrinking)
    : subject_(subject), dialect_(dialect), shrinking_(shrinking) {
  lanes_.emplace_back(0, team_, subject, dialect, shrinking);
}

void Campaign::judge(const Scenario& scenario) {
  lanes_.front().judge_first_of({&scenario, 1});
  take_stock();
}

void Campaign::run(const Plan& plan) {
  const Schedule schedule{plan, dialect_};
  open_lanes_for(schedule.turns());
  take_turns(plan, schedule, 0, schedule.warm_up());
  take_turns(plan, schedule, schedule.warm_up(), schedule.turns());
  if (findings_.stopped == Stopped::no) {
    tried_ = tried_ | schedule.aimed_at(scenarios_for_a_doubt);
    endure();
    settle_doubts();
  }
  take_stock();
}

// Each lane must run enough scenarios for a fault to build up in its process.
void Campaign::open_lanes_for(std::uint64_t turns) {
  while (lanes_.size() < std::min(turns / Examiner::longest_history, most_lanes)) {
    std::unique_ptr<Subject> twin = subject_.twin();
    if (twin == nullptr) return;
    lanes_.emplace_back(lanes_.size(), team_, *twin, dialect_, shrinking_);
    twins_.push_back(std::move(twin));
  }
}

// No meeting is held before the first lane comes to it, and by then all have joined.
void Campaign::side_by_side(const std::function<void(Lane&, std::size_t)>& work) {
  const auto work_and_leave = [&](Lane::Membership&& given, std::size_t number) {
    const Lane::Membership member = std::move(given);
    work(*member, number);
  };
  std::vector<std::future<void>> others;
  Lane::Membership first = lanes_.front().join_the_team();
  for (std::size_t number = 1; number < lanes_.size(); ++number) {
    others.push_back(
        std::async(std::launch::async, work_and_leave, lanes_[number].join_the_team(), number));
  }
  work_and_leave(std::move(first), 0);
  for (std::future<void>& other : others) other.get();
  for (Lane& lane : lanes_) lane.catch_up();
}

// The turns are dealt to the lanes in stretches.
void Campaign::take_turns(const Plan& plan, const Schedule& schedule, std::uint64_t begin,
                          std::uint64_t end) {
  std::vector<std::uint64_t> next_turns;
  for (std::size_t number = 0; number < lanes_.size(); ++number) {
    next_turns.push_back(begin + number * turns_between_meetings);
  }
  const auto take_own_turns = [&](Lane& lane, std::size_t number) {
    std::uint64_t& turn = next_turns[number];
    Series next;  // for this turn and a few after it
    while (turn < end && lane.has_patience() && !has_a_final_failure(plan)) {
      if (next.empty()) {
        const std::uint64_t count = Subject::most_at_once - (turn - begin) % Subject::most_at_once;
        next = schedule.scenarios(turn, std::min(turn + count, end), known());
      }
      lane.judge_first_of(next, schedule.aim(turn));
      next.erase(next.begin());
      if (plan.on_progress) plan.on_progress(team_.failures().size());
      if ((++turn - begin) % turns_between_meetings != 0) continue;
      turn += (lanes_.size() - 1) * turns_between_meetings;
      lane.catch_up();
    }
  };
  while (findings_.stopped == Stopped::no && std::ranges::min(next_turns) < end) {
    side_by_side(take_own_turns);
    if (has_a_final_failure(plan)) settle_doubts();
    if (has_a_final_failure(plan)) findings_.stopped = Stopped::at_a_failure;
    if (!lanes_.front().has_patience()) findings_.stopped = Stopped::out_of_patience;
  }
}

bool Campaign::has_a_final_failure(const Plan& plan) const {
  return plan.stops_at && std::ranges::any_of(team_.failures(), [&](const auto& failure) {
           return !failure.second.follows_from && plan.stops_at(failure.first);
         });
}

// A subject with known defects has its process replaced too often for a fault to build up in it.
void Campaign::endure() {
  if (team_.failures().empty()) return;
  Lane& enduring = lanes_.front();
  std::uint64_t left = Schedule::longest_warm_up;
  for (const Lane& lane : lanes_) {
    for (std::span rest{lane.harmless_scenarios()}; !rest.empty(); rest = rest.subspan(1)) {
      if (left-- == 0 || !enduring.has_patience()) return;
      enduring.expect(rest);
      enduring.examine(rest.front());
    }
  }
}

// Whether a breach is a finding of its own can hang on a clause that the run has not aimed at.
void Campaign::settle_doubts() {
  Lane& lane = lanes_.front();
  for (ClauseSet open; !(open = team_.casebook().open_doubts() - tried_).empty();) {
    const Clause aim = open.clauses().front();
    tried_.insert(aim);
    if (unmet_need(aim, dialect_)) continue;
    for (std::uint64_t seed = 0; seed < scenarios_for_a_doubt && lane.has_patience(); ++seed) {
      if (known().contains(aim)) break;
      sim::Choices choices{seed};
      lane.examine_around_known_hazards(generate(choices, aim, known()));
    }
  }
}

void Campaign::take_stock() {
  Tally total;
  for (const Lane& lane : lanes_) total += lane.tally();
  findings_ = {std::move(total), team_.failures(), findings_.stopped};
}

std::vector<Failure> Campaign::replay(const Series& series) {
  Lane& lane = lanes_.front();
  for (const Scenario& scenario : series) {
    for (std::size_t time = 0; time < scenario.times && lane.has_patience(); ++time)
      lane.examine(scenario);
  }
  const Casebook& casebook = team_.casebook();
  const std::map<Clause, Failure> in_these_traces = team_.failures();
  settle_doubts();
  take_stock();

  std::vector<Failure> failures;
  ClauseSet listed;
  const auto list = [&](Witness witness, std::string message, std::optional<Clause> head = {}) {
    if (listed.contains(witness.clause)) return;
    listed.insert(witness.clause);
    witness.message = std::move(message);
    failures.push_back({std::move(witness), head});
  };
  for (const auto& [clause, failure] : in_these_traces) {
    if (casebook.head_of(clause) == clause) list(failure.witness, failure.witness.as_first_seen);
  }
  for (const auto& [clause, failure] : in_these_traces) {
    const Clause head = casebook.head_of(clause).value();
    const Witness& cause = findings_.failures.at(head).witness;
    list(cause, "in another scenario, " + cause.message);
    if (findings_.failures.contains(clause))
      list(failure.witness, failure.witness.as_first_seen, head);
  }
  return failures;
}

}  // namespace ae::properties
