#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "properties/checker/judge.hpp"
#include "properties/checker/model.hpp"

namespace ae::properties::checker {

// What a pass owes: the timers that it has to fire, each for the sake of some clause.
class Debts {
 public:
  void add(const Model& model, const Timer& timer, const Charge& charge) {
    debts_.push_back({model.iterations.size(), timer.label, timer.armed, charge});
  }

  void settle(const Model& model, Judge& judge, std::string_view why) {
    for (; !debts_.empty() && debts_.back().depth == model.iterations.size(); debts_.pop_back()) {
      const Debt& debt = debts_.back();
      // A wall clock that steps back during a pass can make a due timer not due.
      if (model.latest_backward_step > model.iteration().pass || model.destroying) continue;
      const Timer& timer = *model.timer_labelled(debt.label);
      judge.expect(debt.charge, timer.ended || timer.armed != debt.armed,
                   "t{} did not fire, though {}", debt.label, why);
    }
  }

 private:
  struct Debt {
    std::size_t depth;
    int label;
    Tick armed;
    Charge charge;
  };

  std::vector<Debt> debts_;
};

}  // namespace ae::properties::checker
