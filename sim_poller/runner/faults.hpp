#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ae/flags.hpp"
#include "sim_poller/choices.hpp"

namespace ae::sim {

// A kind of fault, or a set of kinds: `Fault::all - Fault::crash`. docs/simulation.md has the
// rules.
enum class Fault : std::uint16_t {
  none = 0,
  latency = 1U << 0U,
  stall = 1U << 1U,
  short_read = 1U << 2U,
  short_write = 1U << 3U,
  small_buffers = 1U << 4U,
  nagle = 1U << 5U,
  interrupt = 1U << 6U,
  spurious_readiness = 1U << 7U,
  clock_forward = 1U << 8U,
  clock_back = 1U << 9U,
  reset = 1U << 10U,
  refusal = 1U << 11U,
  no_descriptors = 1U << 12U,
  disk_error = 1U << 13U,
  crash = 1U << 14U,
  slow_connect = 1U << 15U,

  delays = latency | stall | slow_connect,
  clock_steps = clock_forward | clock_back,
  disruptions = reset | refusal | no_descriptors | disk_error | crash,  // a client may be cut off
  all = (slow_connect << 1U) - 1U,
};

}  // namespace ae::sim

template <>
inline constexpr bool ae::is_bit_set<ae::sim::Fault> = true;

namespace ae::sim {

using ae::operator|;  // so that argument-dependent lookup finds them from any namespace
using ae::operator&;
using ae::operator-;
using ae::operator|=;
using ae::operator-=;

struct FaultKind {
  Fault fault;
  std::string_view name;
  std::string_view effect;  // "{}" stands for the amount
  std::uint64_t least = 0;
  std::uint64_t most = 0;
};

inline constexpr auto fault_kinds = std::to_array<FaultKind>({
    {Fault::latency, "latency", "the next bytes sent take {} us to arrive", 1, 250'000},
    {Fault::stall, "stall", "does not run for {} us", 1, 1'000'000},
    {Fault::short_read, "short_read", "the next read is cut to {} B", 1, 65'536},
    {Fault::short_write, "short_write", "the next write is cut to {} B", 1, 65'536},
    {Fault::small_buffers, "small_buffers", "each buffer holds {} B", 1, 4'096},
    {Fault::nagle, "nagle", "without TCP_NODELAY, the next bytes wait for a delayed ACK"},
    {Fault::interrupt, "interrupt", "a signal ends the wait (EINTR)"},
    {Fault::spurious_readiness, "spurious_readiness", "a socket is falsely readable", 0, 1'024},
    {Fault::clock_forward, "clock_forward", "the wall clock steps forward {} s", 1, 100'000},
    {Fault::clock_back, "clock_back", "the wall clock steps back {} s", 1, 100'000},
    {Fault::reset, "reset", "the connection is reset"},
    {Fault::refusal, "refusal", "the connection is refused"},
    {Fault::no_descriptors, "no_descriptors", "the next call finds no free descriptor (EMFILE)"},
    {Fault::disk_error, "disk_error", "the next write or sync fails"},
    {Fault::crash, "crash", "power fails; each file keeps up to {} B that were not synced", 0, 512},
    {Fault::slow_connect, "slow_connect", "the next connect is not answered for {} ms", 1, 30'000},
});

// Of a single kind.
constexpr std::size_t index_of(Fault fault) {
  return static_cast<std::size_t>(std::countr_zero(bits(fault)));
}
constexpr const FaultKind& kind_of(Fault fault) { return fault_kinds.at(index_of(fault)); }

// One fault. It strikes `actor` at the actor's `chance`th opportunity for that kind, counted from 1
// for each actor and kind apart, so that taking one fault away leaves most others where they were.
struct Injection {
  Fault fault;
  std::string actor;
  std::uint64_t chance;
  std::uint64_t amount = 0;

  bool operator==(const Injection&) const = default;
};

std::string describe(const Injection& injection);

// All that decides a run. The seed gives the test's own choices and the order of each batch.
struct Schedule {
  std::uint64_t seed = 0;
  std::vector<Injection> faults{};

  bool operator==(const Schedule&) const = default;
};

// A process or a client, as faults and the timeline know it.
struct Actor {
  std::string name;
  std::array<std::uint64_t, fault_kinds.size()> chances{};
};

// Decides which opportunities become faults, and remembers those that did.
class Injector {
 public:
  static constexpr std::size_t most_faults = 1'000;  // in one run, so that shrinking stays quick

  // Each seed, or each fuzzer's input, switches about half of `allowed` off and rates the rest.
  static Injector from_seed(std::uint64_t seed, Fault allowed);
  static Injector from_bytes(std::string_view bytes, Fault allowed);  // which must outlive it
  static Injector from_schedule(const Schedule& schedule);

  [[nodiscard]] bool may_inject(Fault fault) const { return has(enabled_, fault); }

  // An opportunity for a kind that it may inject. The answer is valid until the next.
  const Injection* decide(Fault fault, Actor& actor, std::uint64_t most);

  void stop() { enabled_ = Fault::none; }
  [[nodiscard]] const Schedule& injected() const { return injected_; }

 private:
  Injector(std::uint64_t seed, Choices choices) : injected_{seed}, choices_(choices) {}

  void choose_rates(Fault allowed);
  std::optional<std::uint64_t> drawn_amount(Fault fault, std::uint64_t most);
  [[nodiscard]] std::optional<std::uint64_t> planned_amount(Fault fault, const Actor& actor) const;

  Schedule injected_;
  Fault enabled_ = Fault::none;
  std::array<std::uint64_t, fault_kinds.size()> one_in_{};
  Choices choices_;  // bytes that have run out give zeros, and a zero is never a fault
  std::vector<Injection> planned_;  // sorted; if there are any, nothing is drawn
};

}  // namespace ae::sim
