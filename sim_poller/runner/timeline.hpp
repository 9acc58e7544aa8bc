#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "ae/time.hpp"
#include "sim_poller/kernel/address.hpp"
#include "sim_poller/text/quoting.hpp"

namespace ae::sim {

struct Event {
  enum class Kind : std::uint8_t { action, fault, failure, timer };

  Duration time;  // since the run began
  std::string actor;
  std::string text;
  Kind kind = Kind::action;
  std::uint64_t digest = 0;  // of the bytes that moved, of which `text` shows only the start
  std::uint64_t repeats = 1;

  bool operator==(const Event&) const = default;
};

std::string to_string(const Event& event);

// What happened in a run. A very long one keeps its faults and its end.
class Timeline {
 public:
  static constexpr std::size_t most_events = 100'000;

  void add(Event event);
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }

  // Every fault with what came just after it, the last `tail` events, and the last few of whoever
  // acted last, which in a failed run is the one that failed.
  [[nodiscard]] std::string text(std::size_t tail = 12) const;

  // Chrome's trace-event format, which ui.perfetto.dev draws with one track for each actor.
  [[nodiscard]] std::string trace_json() const;

 private:
  std::vector<Event> events_;
};

std::uint64_t digest_of(std::string_view bytes);
std::string to_string(Duration duration);
std::string to_string(const Address& address);  // its port, or its path
std::string counted(std::uint64_t count, const char* noun);

// "ECONNRESET". Unlike strerror's text, it is the same in every library and locale.
std::string name_of(std::errc error);
std::string name_of_signal(int number);

}  // namespace ae::sim
