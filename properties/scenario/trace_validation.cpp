#include "properties/scenario/trace_validation.hpp"

#include <chrono>
#include <cstring>
#include <vector>

namespace ae::properties {
namespace {

// Beyond the reach of any scenario, and so far from overflow that sums of times are safe.
constexpr Micros latest_time = std::chrono::years{50'000};

// Merely reading a bool that is neither false nor true is undefined.
bool is_valid(const bool& flag) {
  unsigned char byte = 0;
  std::memcpy(&byte, &flag, 1);
  return byte <= 1;
}

bool is_valid(Proc handler) { return handler <= Proc::c; }
bool is_valid(Sleep hook) { return hook <= Sleep::after; }
bool is_valid(const Watch& e) { return is_valid(e.handler); }
bool is_valid(const AddTimer& e) { return is_valid(e.has_finalizer); }
bool is_valid(const SetHook& e) { return is_valid(e.which) && is_valid(e.on); }
bool is_valid(const SetDontWait& e) { return is_valid(e.on); }
bool is_valid(const FileCalled& e) { return is_valid(e.handler); }
bool is_valid(const HookCalled& e) { return is_valid(e.which); }
bool is_valid(const Churned& e) { return e.bytes_halfway >= 0 && e.bytes_at_end >= 0; }
bool is_valid(const DescriptorsSeen& e) { return e.opened >= 0; }
bool is_valid(const PollEnded& e) { return e.how <= PollEnd::failed && e.own_ready >= 0; }
bool is_valid(const WallClockSet& e) { return e.offset > -latest_time && e.offset < latest_time; }
bool is_valid(const Happened& e) { return is_of_the_world(e.step.op); }
bool is_valid(const Died& e) { return e.fate <= Fate::overflowed; }
bool is_valid(const Readiness& e) {
  return is_valid(e.in) && is_valid(e.out) && is_valid(e.hang_up) && is_valid(e.error);
}

// Every other event is made of plain numbers, and the checker takes any value of those.
bool is_valid(const auto& /*event*/) { return true; }

template <class... Alternatives>
bool is_valid(const std::variant<Alternatives...>& event) {
  return event.index() < sizeof...(Alternatives) &&
         std::visit([](const auto& held) { return is_valid(held); }, event);
}

// Calls and callbacks end in the reverse of the order in which they began.
class Brackets {
 public:
  bool admit(const Event& event) {
    if (std::holds_alternative<Call>(event)) return open(Kind::call);
    if (std::holds_alternative<Entered>(event)) return open(Kind::callback);
    if (std::holds_alternative<Returned>(event)) return close(Kind::call);
    return !std::holds_alternative<Left>(event) || close(Kind::callback);
  }

 private:
  enum class Kind : std::uint8_t { call, callback };

  // Each step is taken once, so it opens one call at most, and that one callback at a time.
  bool open(Kind kind) {
    open_.push_back(kind);
    return open_.size() <= 2 * (most_steps + 1);
  }

  bool close(Kind kind) {
    if (open_.empty() || open_.back() != kind) return false;
    open_.pop_back();
    return true;
  }

  std::vector<Kind> open_;
};

}  // namespace

std::size_t valid_length(Trace untrusted) {
  Brackets brackets;
  Micros now{};
  std::size_t length = 0;
  for (const Record& record : untrusted) {
    if (record.at < now || record.at > latest_time) break;
    if (!is_valid(record.event) || !brackets.admit(record.event)) break;
    now = record.at;
    ++length;
  }
  return length;
}

}  // namespace ae::properties
