#pragma once

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "Creation and set size": SET.
class SetSize : public Unit {
 public:
  using Unit::Unit;

  void on(const Create& call) {
    if (call.size <= 0) judge.hazard("SET-3");
  }

  void on(const Done<Create>& done) {
    resized_ = false;
    creation_failed_ = done.value != ae_ok;
    if (model.refusal) {
      judge.expect("SET-2", creation_failed_, "a loop was created without its poller");
    } else if (!creation_failed_ || !may_refuse(done.call.size, default_set - 1)) {
      judge.expect("SET-1", !creation_failed_, "a loop of size {} was refused", done.call.size);
    }
  }

  void on(const DescriptorsSeen& seen) {
    if (!creation_failed_) return;
    judge.expect("SET-2", seen.opened == 0, "a failed creation left a descriptor open");
  }

  void on(const Resize& call) {
    if (call.size <= 0) judge.hazard("SET-3");
    if (!model.is_in_a_batch() || call.size <= model.highest_registered()) return;
    if (call.size > model.size) judge.hazard("SET-5");
    if (call.size < model.size) judge.hazard("SET-6");
  }

  void on(const Done<Resize>& done) {
    resized_ = true;
    const int size = done.call.size;
    const int highest = model.highest_registered();
    if (size <= highest) {
      judge.expect("SET-4", done.value == ae_err,
                   "the set was resized to {} with descriptor {} registered", size, highest);
    } else if (!may_refuse(size, model.own_descriptors.highest)) {
      judge.expect("SET-4", done.value == ae_ok, "resizing to {} failed, though everything fits",
                   size);
    }
  }

  void on(const SizeSeen& seen) {
    judge.expect(resized_ ? Clause{"SET-4"} : "SET-1", seen.size == model.size,
                 "the set size reads {}, not {}", seen.size, model.size);
  }

 private:
  // A loop that watches a descriptor of its own needs room for it.
  [[nodiscard]] bool may_refuse(int size, int highest_own) const {
    return size <= 0 || (model.dialect.watches_own_descriptor && size <= highest_own) ||
           (model.dialect.is_select() && size >= fd_setsize);
  }

  bool creation_failed_ = false;
  bool resized_ = false;
};

}  // namespace ae::properties::checker
