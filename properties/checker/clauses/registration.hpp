#pragma once

#include <algorithm>
#include <cerrno>
#include <optional>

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

  void on(const Refused& /*refused*/) {
    const bool is_creating = model.innermost<Create>() != nullptr;
    judge.hazard(is_creating ? Clause{"SET-2"} : "FILE-3", model.refusal_asked_at);
    if (!is_creating) judge.hazard("FILE-3");  // the registration, which is as good as none
  }

  void on(const Watch& call) {
    if (call.fd < 0) {
      judge.hazard("FILE-8");
    } else if (call.fd >= model.size) {
      judge.hazard("FILE-2");
    } else if (occupies_nothing(call)) {
      judge.hazard("FILE-10");
    }
  }

  void on(const Done<Watch>& done) {
    const int fd = done.call.fd;
    const bool failed = done.value == ae_err;
    if (fd < 0) {
      governing_ = "FILE-8";
      judge.expect(governing_, failed, "descriptor {} was accepted", fd);
    } else if (fd >= model.size) {
      governing_ = "FILE-2";
      judge.expect(governing_, failed && done.error == ERANGE,
                   "descriptor {} in a set of {} gave {} with errno {}, not AE_ERR with ERANGE", fd,
                   model.size, done.value, done.error);
    } else if (model.refusal) {
      governing_ = "FILE-3";
      judge.expect(governing_, failed && done.error == model.refusal,
                   "the kernel refused with errno {}, but the call gave {} with errno {}",
                   *model.refusal, done.value, done.error);
    } else if (occupies_nothing(done.call)) {
      governing_ = Charge{"FILE-10"}.unless("FILE-11", may_be_unallocated(fd));
    } else {
      governing_ = "FILE-1";
      const bool may_fail = fd >= fd_setsize && model.dialect.is_select();
      judge.expect(governing_, done.value == ae_ok || may_fail,
                   "registering descriptor {} failed with errno {}", fd, done.error);
    }
  }

  void on(const Unwatch& call) {
    const int before = model.slot(call.fd).mask;
    const bool barrier_alone = (before & ~call.mask) == barrier && !any(call.mask, writable);
    std::optional<Clause> risk;
    if (call.fd < 0) {
      risk = Clause{"FILE-8"};
    } else if (barrier_alone) {
      risk = Clause{"FILE-9"};
    } else if (call.fd >= model.size) {
      risk = Clause{"FILE-2"};
    } else if (may_be_unallocated(call.fd)) {
      risk = Clause{"FILE-11"};
    }
    if (risk) judge.hazard(*risk);
    governing_ = risk.value_or(any(before, barrier) ? Clause{"FILE-7"} : "FILE-6");
  }

  void on(const MaskSeen& seen) {
    const int expected = model.slot(seen.fd).mask;
    judge.expect(governing_, seen.mask == expected, "the mask of descriptor {} reads {}, not {}",
                 seen.fd, MaskText{seen.mask}, MaskText{expected});
  }

  void on(const DataSeen& seen) {
    const bool is_special = governing_.clause == "FILE-3" || governing_.clause == "FILE-11";
    expect_data(is_special ? governing_.following("FILE-5") : "FILE-5", seen.fd, seen.data);
  }

  void on(const FileCalled& call) {
    if (model.slot(call.fd).mask != 0) expect_data("FILE-5", call.fd, call.data);
  }

 private:
  [[nodiscard]] bool occupies_nothing(const Watch& call) const {
    return !any(call.mask | model.slot(call.fd).mask, directions);
  }

  [[nodiscard]] bool may_be_unallocated(int fd) const {
    return fd >= surely_allocated_ && model.slot(fd).mask == 0;
  }

  void expect_data(const Charge& charge, int fd, int data) {
    judge.expect(charge, data == model.slot(fd).data,
                 "descriptor {} has the client data {}, not {}", fd, data, model.slot(fd).data);
  }

  Charge governing_ = "FILE-1";  // what decides the slot that is about to be looked up
  int surely_allocated_ = 0;     // slots, in a loop that allocates them on demand
};

}  // namespace ae::properties::checker
