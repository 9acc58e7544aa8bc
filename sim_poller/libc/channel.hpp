#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "sim_poller/random.hpp"

// The memory that a spawned program shares with the runner.
//
// The guest library (guest/) receives every system call of the program. It makes the harmless ones
// itself, and writes the rest here for the runner (spawn/) to answer. Exactly one thread of either
// side runs at a time. The others sleep on a futex, or first watch for their turn for a while.
namespace ae::sim::libc {

inline constexpr int library_fd = 3;  // both are closed before the program begins
inline constexpr int channel_fd = 4;

inline constexpr int most_threads = 256;
inline constexpr int most_descriptors = 65'536;
inline constexpr std::size_t largest_transfer = 128U << 10U;  // in one read or write
inline constexpr int simulated_pid = 1'000;

// A request goes by the number of the Linux call that it stands for, or else by one of these. Its
// timeout is a deadline, in microseconds of the monotonic clock, so that it can be repeated.
enum Request : long {
  hello = 10'000,
  dies,         // signal, frames
  unmodelled,   // call, remark: the run cannot go on
  refused,      // call, remark: the program is given an error, and may cope
  new_thread,   // returns its slot
  futex_wait,   // address, deadline
  futex_wake,   // address, count
  spin,         // lets time pass for a thread that waits by looking
  take_signal,  // does nothing, so that its answer can bring a signal
  may_change,   // call, folder, path, second folder, second path
  file_opened,  // descriptor, flags: returns the number that it is to have, and its FileKind
  file_write,   // descriptor, bytes: returns how many to write
  make_room,    // descriptor: closes it if it is open
};

inline constexpr long no_deadline = -1;

enum class FileKind : std::uint8_t {
  none,     // not a real descriptor
  outside,  // the program's folder
  kept,
  kept_in_sync,  // O_SYNC
  entropy,       // /dev/urandom
};

// Signal n is bit n - 1, as in Linux's own sets.
using Signals = std::uint64_t;
constexpr Signals signal_bit(int number) { return Signals{1} << static_cast<unsigned>(number - 1); }

struct Frame {
  std::uintptr_t offset;
  std::array<char, 504> module;  // empty for the program itself
};

// The other socket options succeed, and change nothing.
constexpr bool option_takes_effect(int level, int name) {
  if (level == SOL_SOCKET) return name == SO_LINGER || name == SO_RCVTIMEO || name == SO_SNDTIMEO;
  return (level == IPPROTO_TCP && name == TCP_NODELAY) ||
         (level == IPPROTO_IPV6 && name == IPV6_V6ONLY);
}

// Whose turn it is. Linux writes 0 itself for a thread that ends, once it has left its stack.
inline constexpr std::uint32_t runners_turn = 0;
constexpr std::uint32_t turn_of(int thread) { return static_cast<std::uint32_t>(thread) + 1; }
inline constexpr std::uint32_t runner_sleeps = 1U << 31U;  // added to a thread's turn

inline constexpr std::size_t cache_line = 64;

// Between two processors, each cache line that a call touches costs more than all else that it
// does. So a short call and its answer fit in the first, along with the turn and the time.
struct Channel {
  // What stands among the arguments in place of a buffer.
  struct Extent {
    std::uint32_t size;
    std::uint32_t filled;  // by the side that last had the turn
  };

  struct Slot {
    std::atomic<std::uint32_t> sleeps;
    int real_tid;
    Signals blocked;
  };

  // Returns when the turn is no longer `theirs`, or when it is time to sleep instead.
  void watch_turn(std::uint32_t theirs) const {
    for (int looks = looks_before_sleep; looks > 0 && turn == theirs; --looks) {
      __builtin_ia32_pause();
    }
  }

  std::atomic<std::uint32_t> turn;
  std::int16_t number;
  std::uint8_t count;    // of arguments; any more are 0
  std::uint8_t buffers;  // bit n is set if argument n is an Extent
  int result;            // or a negated errno
  int signal;            // to be delivered before the call returns
  long monotonic_microseconds;
  std::array<long, 4 * largest_transfer / sizeof(long)> words;  // the arguments, then their buffers

  alignas(cache_line) Random entropy;
  alignas(cache_line) long wall_clock_lead;  // in microseconds
  int descriptor_limit;
  int looks_before_sleep;  // none if both sides share a processor
  std::array<Slot, most_threads> threads;
};

// Each buffer starts at a word.
constexpr std::size_t words_for(std::size_t bytes) {
  return (bytes + sizeof(long) - 1) / sizeof(long);
}

}  // namespace ae::sim::libc
