#pragma once

#include <algorithm>
#include <cerrno>

#include "properties/checker/unit.hpp"

namespace ae::properties::checker {

// "Registration and deletion": FILE. Which handler is called, FILE-4, is a matter of dispatch.
class Registration : public Unit {
 public:
  using Unit::Unit;

  void on(const Create& call) { surely_allocated_ = std::min(call.size, fd_setsize); }

  void on(const Done<Resize>& done) {
    if (done.value == ae_ok) surely_allocated_ = std::min(surely_allocated_, done.call.size);
  }

  void on(const Watch& call) {
    if (call.fd < 0) {
      judge.situation("FILE-8");
    } else if (call.fd < model.size && occupies_nothing(call)) {
      judge.situation("FILE-10");
    }
  }

  void on(const Done<Watch>& done) {
    const int fd = done.call.fd;
    const bool failed = done.value == ae_err;
    if (!failed && fd < model.size) surely_allocated_ = std::max(surely_allocated_, fd + 1);
    if (fd < 0) {
      judge.expect(shaped_by_ = "FILE-8", failed, "descriptor {} was accepted", fd);
    } else if (fd >= model.size) {
      judge.expect(shaped_by_ = "FILE-2", failed && done.error == ERANGE,
                   "descriptor {} in a set of {} gave {} with errno {}, not AE_ERR with ERANGE", fd,
                   model.size, done.value, done.error);
    } else if (model.refusal) {
      judge.expect(shaped_by_ = "FILE-3", failed && done.error == model.refusal,
                   "the kernel refused with errno {}, but the call gave {} with errno {}",
                   *model.refusal, done.value, done.error);
    } else if (occupies_nothing(done.call)) {
      shaped_by_ = "FILE-10";
    } else {
      const bool may_fail = fd >= fd_setsize && model.dialect.is_select();
      judge.expect(shaped_by_ = "FILE-1", done.value == ae_ok || may_fail,
                   "registering descriptor {} failed with errno {}", fd, done.error);
    }
  }

  void on(const Unwatch& call) {
    const int before = model.slot(call.fd).mask;
    const bool barrier_alone = (before & ~call.mask) == barrier && !any(call.mask, writable);
    if (call.fd < 0) {
      judge.situation(shaped_by_ = "FILE-8");
    } else if (barrier_alone) {
      judge.situation(shaped_by_ = "FILE-9");
    } else if (call.fd >= model.size) {
      shaped_by_ = "FILE-2";
    } else if (call.fd >= surely_allocated_) {
      judge.situation(shaped_by_ = "FILE-11");
    } else {
      shaped_by_ = any(before, barrier) ? Clause{"FILE-7"} : "FILE-6";
    }
  }

  void on(const MaskSeen& seen) {
    const int expected = model.slot(seen.fd).mask;
    judge.expect(shaped_by_, seen.mask == expected, "the mask of descriptor {} reads {}, not {}",
                 seen.fd, MaskText{seen.mask}, MaskText{expected});
  }

  void on(const DataSeen& seen) {
    const bool is_special = shaped_by_ == "FILE-3" || shaped_by_ == "FILE-11";
    expect_data(is_special ? shaped_by_ : "FILE-5", seen.fd, seen.data);
  }

  void on(const FileCalled& call) {
    if (model.slot(call.fd).mask != 0) expect_data("FILE-5", call.fd, call.data);
  }

 private:
  [[nodiscard]] bool occupies_nothing(const Watch& call) const {
    return !any(call.mask | model.slot(call.fd).mask, directions);
  }

  void expect_data(Clause clause, int fd, int data) {
    judge.expect(clause, data == model.slot(fd).data,
                 "descriptor {} has the client data {}, not {}", fd, data, model.slot(fd).data);
  }

  Clause shaped_by_ = "FILE-1";  // what decides the slot that is about to be looked up
  int surely_allocated_ = 0;     // slots, in a loop that allocates them on demand
};

}  // namespace ae::properties::checker
