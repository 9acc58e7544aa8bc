// DISP-3  Without AE_BARRIER, reading comes before writing.
// DISP-4  With AE_BARRIER, writing comes before reading, and neither is withheld.
//
// A server that syncs its log before it sleeps sets the barrier, so that no reply can leave in the
// same iteration as its request, ahead of the sync.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <vector>

#include "properties/suite/generators.hpp"
#include "properties/suite/rapidcheck.hpp"
#include "properties/suite/under_test.hpp"

namespace ae::properties::read_before_write {
namespace {

struct Socket {
  Mask ready;
  bool has_barrier;
  bool reader_is_older;  // which must not matter
};

void showValue(const Socket& socket, std::ostream& out) {
  out << "{ready to " << rc::toString(socket.ready) << (socket.has_barrier ? ", barrier" : "")
      << (socket.reader_is_older ? ", reader registered first}" : "}");
}

std::vector<Mask> promised_order(const Socket& socket) {
  if (socket.ready != Mask::both) return {socket.ready};
  if (socket.has_barrier) return {Mask::writable, Mask::readable};
  return {Mask::readable, Mask::writable};
}

RC_GTEST_PROP(Dispatch, ReadComesBeforeWriteUnlessTheBarrierInvertsThem, ()) {
  const auto sockets =
      *gen::few(rc::gen::construct<Socket>(gen::directions(), gen::flags(), gen::flags()))
           .as("Sockets");
  const auto is_inverted = [](const Socket& s) { return s.ready == Mask::both && s.has_barrier; };
  RC_CLASSIFY(std::ranges::any_of(sockets, is_inverted), "a barrier decides an order");

  on_each_configuration([&](sim::Kernel& kernel, Poller auto poller, Clock auto clock) {
    std::map<int, std::vector<Mask>> called;
    std::map<int, std::vector<Mask>> promised;
    EventLoop loop{poller, clock, set_size};
    for (const Socket& socket : sockets) {
      const int fd = socket_ready_for(kernel, socket.ready);
      const auto watch = [&](Mask direction, Mask barrier = Mask::none) {
        const auto record = [&, fd, direction](int, Mask) { called[fd].push_back(direction); };
        loop.watch(fd, direction | barrier, record).or_throw("watch");
      };
      if (socket.reader_is_older) watch(Mask::readable);
      watch(Mask::writable, when(socket.has_barrier, Mask::barrier));
      if (!socket.reader_is_older) watch(Mask::readable);
      promised[fd] = promised_order(socket);
    }

    loop.run_once(Run::files).or_throw("poll");

    RC_ASSERT(called == promised);
  });
}

}  // namespace
}  // namespace ae::properties::read_before_write
