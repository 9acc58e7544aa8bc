#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "sim_poller/random.hpp"

// The memory that a spawned program shares with the runner.
//
// The guest library (guest/) traps every system call of the program. It makes the harmless ones
// itself, and writes the rest here for the runner (spawn/) to answer. Exactly one thread of either
// side runs at a time: each hands over with a futex, and sleeps until it is handed back to.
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

struct Channel {
  // A number, or a buffer. The buffers follow each other in `data`.
  struct Argument {
    long value;
    std::uint32_t size;
    std::uint32_t returned;  // by the runner, of a buffer that it may write
    bool is_given;           // the buffer has contents for the runner
  };

  struct Slot {
    std::atomic<std::uint32_t> has_turn;
    int real_tid;
    Signals blocked;
  };

  // Linux clears this itself for a thread that ends, once it has left its stack.
  std::atomic<std::uint32_t> guest_runs;

  long number;
  std::array<Argument, 6> arguments;
  long result;  // or a negated errno
  int signal;   // to be delivered before the call returns

  long monotonic_microseconds;
  long wall_microseconds;
  int descriptor_limit;
  Random entropy;
  std::array<Slot, most_threads> threads;
  std::array<char, 4 * largest_transfer> data;
};

// Each buffer starts at a multiple of 8.
constexpr std::size_t padded_size(std::size_t size) { return (size + 7) / 8 * 8; }

}  // namespace ae::sim::libc
