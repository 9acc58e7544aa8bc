#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "properties/scenario/vocabulary.hpp"

namespace ae::properties {

// What the flag 8 asks for. From Redis 6.0.2 it is before-sleep, and after-sleep is 16.
enum class Flag8 : std::uint8_t { before_sleep, after_sleep, nothing };

// The ways in which loops differ without breaking a clause.
struct Dialect {
  struct Functions {
    bool main = true;
    bool size = true;
    bool resize = true;
    bool mask = true;
    bool data = true;
    bool reschedule = true;
    bool before_sleep = true;
    bool after_sleep = true;
    bool dont_wait = true;
    bool wait = true;
  };

  [[nodiscard]] std::string_view backend() const { return backend_name.data(); }
  [[nodiscard]] bool is_select() const { return backend() == "select"; }

  Functions has;
  std::array<char, 16> backend_name{};
  bool barrier = true;
  Flag8 flag_8 = Flag8::before_sleep;
  bool wall_clock = false;
  Micros resolution{1};
  std::int64_t first_id = 0;
  bool creation_can_fail = true;
  bool registration_can_fail = true;
  bool opens_descriptor = true;
  bool watches_own_descriptor = false;  // so it may poll with nothing of the program's to wait for
  bool retries_poll = false;  // after a signal, which under aeMain looks like the next iteration
  bool wide_periods = false;  // a timer's callback returns `long long`
  int batch_limit = 0;        // that it sets itself, of what the kernel reported; 0 is none
  int fixed_size = 0;         // of the set, where aeCreateEventLoop takes none

  // What can be seen of it.
  bool has_own_process = false;
  bool heap_is_visible = false;
};

}  // namespace ae::properties
