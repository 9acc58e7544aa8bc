// DISP-1  Every ready direction has its handler called.
// DISP-5  A handler that serves both directions is called once.
// DISP-7  Its mask is all that the poll reported, so that the one call can do both jobs.
//
// The first call may close the connection, and a second would then use what the first had freed.
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "properties/suite/generators.hpp"
#include "properties/suite/rapidcheck.hpp"
#include "properties/suite/under_test.hpp"

namespace ae::properties::no_double_callback {
namespace {

struct Registration {
  Mask directions;
  bool has_barrier;
  std::string handler;
};

void showValue(const Registration& made, std::ostream& out) {
  out << made.handler << " for " << rc::toString(made.directions)
      << (made.has_barrier ? "+barrier" : "");
}

RC_GTEST_PROP(Dispatch, NoDoubleCallbackWhenBothDirectionsShareAHandler, ()) {
  const auto registrations =
      *gen::few(rc::gen::construct<Registration>(gen::directions(), gen::flags(),
                                                 gen::one_of<std::string>({"A", "B"})))
           .as("Registrations of one socket");
  const Mask ready = *gen::directions().as("It is ready to");

  // Each direction belongs to the handler that was last registered for it.
  std::map<Mask, std::string> handler_for;
  Mask reported = Mask::none;
  for (const Registration& made : registrations) {
    for (const Mask direction : {Mask::readable, Mask::writable}) {
      if (has(made.directions & ready, direction)) handler_for[direction] = made.handler;
    }
    reported |= made.directions & ready;
  }
  std::map<std::string, std::vector<Mask>> once_each;
  for (const auto& [direction, handler] : handler_for) once_each[handler] = {reported};
  RC_CLASSIFY(once_each.size() < handler_for.size(), "one handler is due for both directions");

  on_each_configuration([&](sim::Kernel& kernel, Poller auto poller, Clock auto clock) {
    std::map<std::string, std::vector<Mask>> calls;
    const FileHandler a = [&](int, Mask mask) { calls["A"].push_back(mask); };
    const FileHandler b = [&](int, Mask mask) { calls["B"].push_back(mask); };
    EventLoop loop{poller, clock, set_size};
    const int fd = socket_ready_for(kernel, ready);
    for (const Registration& made : registrations) {
      const Mask mask = made.directions | when(made.has_barrier, Mask::barrier);
      loop.watch(fd, mask, made.handler == "A" ? a : b).or_throw("watch");
    }

    loop.run_once(Run::files | Run::dont_wait).or_throw("poll");

    RC_ASSERT(calls == once_each);
  });
}

}  // namespace
}  // namespace ae::properties::no_double_callback
