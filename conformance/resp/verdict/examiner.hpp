#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>

#include "conformance/resp/contact/server_under_test.hpp"
#include "conformance/resp/plan.hpp"
#include "conformance/resp/verdict/comparison.hpp"

namespace ae::conformance {

// No more cases can be sent, for the reason given.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Death {
  Case during;
  Difference difference;
  bool is_final;  // the server did not come back
};

// Every case goes to the server through this, which brings the server back if the case ends it.
class Examiner {
 public:
  Examiner(ServerUnderTest& server, const RespPlan& plan) : server_(server), plan_(plan) {}

  // Throws Stopped.
  Observation observe(const Case& one, Patience patience) {
    if (plan_.is_interrupted()) throw Stopped("it was interrupted");
    Observation seen = server_.play(one, patience);
    const std::size_t round_trips = one.pipelined ? one.cuts().size() : one.requests.size();
    effort_ += one.connections + round_trips / 50 + one.requests.size() / 1000;
    if (seen.timed_out) effort_ += static_cast<std::uint64_t>(patience.count()) / 5;
    if (seen.death.empty()) return seen;

    effort_ += 50;
    death = Death{one, compare(one, seen), !server_.revive()};
    if (death->is_final) throw Stopped("the server did not come back; --start would restart it");
    return seen;
  }

  Difference examine(const Case& one, Patience patience) {
    return compare(one, observe(one, patience));
  }

  // Roughly how many small cases could have been run instead. It bounds a search without a clock,
  // so the result does not depend on the machine's load.
  [[nodiscard]] std::uint64_t effort() const { return effort_; }

  std::optional<Death> death;  // the latest, so that none goes unreported

 private:
  ServerUnderTest& server_;
  const RespPlan& plan_;
  std::uint64_t effort_ = 0;
};

}  // namespace ae::conformance
