#pragma once

#include <cerrno>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "sim_poller/kernel.hpp"
#include "sim_poller/libc/c_calls.hpp"

// What libc_calls.cpp shares with foreign_queues.cpp.
namespace ae::sim::libc {

// What a kqueue or an event port remembers of a registration, beyond what the kernel does.
struct Note {
  void* user;
  unsigned flags;
  bool enabled;
};

struct Diversion {
  Kernel* kernel = nullptr;
  int highest_reserved = -1;
  int stray_closes = 0;
  std::set<int> own{};  // the simulated descriptors that the program itself has opened
  std::map<std::tuple<int, int, Filter>, Note> notes{};  // by queue, descriptor and filter
  std::vector<Kernel::EpollEvent> scratch{};
};

Diversion& diversion();

inline Kernel* kernel() { return diversion().kernel; }
inline CCalls<Kernel> calls() { return {*kernel(), diversion().scratch}; }

// Takes a descriptor that the program has just opened on the simulated kernel, and moves it to a
// number that no real one has or can take.
Result<int> adopt(Result<int> fd);

inline int fail(std::errc cause) {
  errno = static_cast<int>(cause);
  return -1;
}
inline int outcome(Result<> result) { return result ? 0 : fail(result.error()); }
inline int outcome(Result<int> result) { return result ? *result : fail(result.error()); }

}  // namespace ae::sim::libc
