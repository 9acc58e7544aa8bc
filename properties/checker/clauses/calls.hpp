#pragma once

#include "properties/checker/unit.hpp"
#include "properties/scenario/trace_text.hpp"

namespace ae::properties::checker {

// "Every call": CALL.
class Calls : public Unit {
 public:
  using Unit::Unit;

  void on(const Returned& /*returned*/) { judge.reached("CALL-1"); }
  void on(const Left& /*left*/) { judge.reached("CALL-2"); }
  void on(const WrongLoop& /*wrong*/) {
    judge.expect("CALL-2", false, "a callback was given a pointer that is not its loop");
  }

  void on(const Died& death) {
    if (death.fate == Fate::overflowed) return judge.run_out_of_trace();
    judge.expect("CALL-1", false, "the loop {}", text(death));
  }
};

}  // namespace ae::properties::checker
