#include "properties/search/team.hpp"

#include <set>

namespace ae::properties {
namespace {

constexpr int most_alike = 3;  // inquiries into breaches of one clause, with the same doubts

}  // namespace

void Team::join() {
  const std::scoped_lock lock{mutex_};
  ++joined_;
}

bool Team::meet(std::size_t lane, Report report) {
  std::unique_lock lock{mutex_};
  seats_[lane].report = std::move(report);
  const std::uint64_t held = meetings_;
  ++waiting_;
  meet_if_all_are_here();
  adjourned_.wait(lock, [&] { return meetings_ > held; });
  return seats_[lane].may_inquire;
}

void Team::leave(std::size_t lane, Report report) {
  const std::scoped_lock lock{mutex_};
  seats_[lane].report = std::move(report);
  --joined_;
  meet_if_all_are_here();
}

bool Team::is_worth_an_inquiry(const Suspicion& suspicion) const {
  if (!casebook_.is_news(suspicion.clause, suspicion.doubts)) return false;
  const auto made = inquiries_.find({suspicion.clause, suspicion.doubts.clauses()});
  return made == inquiries_.end() || made->second < most_alike;
}

// A lane that works alone need not have joined.
void Team::meet_if_all_are_here() {
  if (waiting_ < joined_) return;
  const ClauseSet known = casebook_.known();
  hear_reports();
  decide_claims(casebook_.known() - known);
  waiting_ = 0;
  ++meetings_;
  adjourned_.notify_all();
}

void Team::hear_reports() {
  scenarios_ = 0;
  patience_used_ = 0;
  for (auto& [lane, seat] : seats_) {
    scenarios_ += seat.report.scenarios;
    patience_used_ += seat.report.patience_used;
    if (!seat.report.witness) continue;
    casebook_.add(std::move(*seat.report.witness));
    seat.report.witness.reset();
    failures_ = casebook_.failures();
  }
}

// A trace that was read before one of its doubts became known has to be read again.
void Team::decide_claims(const ClauseSet& newly_known) {
  std::set<Topic> taken;
  for (auto& [lane, seat] : seats_) {
    const std::optional<Suspicion> claim = std::exchange(seat.report.claim, {});
    seat.may_inquire = false;
    if (!claim || !is_worth_an_inquiry(*claim) || !(claim->doubts & newly_known).empty()) continue;
    const Topic topic{claim->clause, claim->doubts.clauses()};
    seat.may_inquire = taken.insert(topic).second;
    if (seat.may_inquire) ++inquiries_[topic];
  }
}

}  // namespace ae::properties
