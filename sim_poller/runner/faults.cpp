#include "sim_poller/runner/faults.hpp"

#include <algorithm>
#include <tuple>

namespace ae::sim {
namespace {

constexpr std::uint64_t rates = 10;  // from one opportunity in 2 to one in 1,024

using Place = std::tuple<Fault, std::uint64_t, std::string_view>;
Place place_of(const Injection& in) { return {in.fault, in.chance, in.actor}; }

}  // namespace

std::string describe(const Injection& injection) {
  const FaultKind& kind = kind_of(injection.fault);
  std::string effect{kind.effect};
  if (const auto gap = effect.find("{}"); gap != std::string::npos) {
    effect.replace(gap, 2, std::to_string(injection.amount));
  }
  return std::string{kind.name} + ": " + effect;
}

Injector Injector::from_seed(std::uint64_t seed, Fault allowed) {
  Injector injector{seed, Choices{Random{~seed}.next()}};  // apart from the test's own choices
  injector.choose_rates(allowed);
  return injector;
}

Injector Injector::from_bytes(std::string_view bytes, Fault allowed) {
  const std::span input{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  Injector injector{0, Choices{input}};
  injector.choose_rates(allowed);
  return injector;
}

Injector Injector::from_schedule(const Schedule& schedule) {
  Injector injector{schedule.seed, Choices{schedule.seed}};
  injector.planned_ = schedule.faults;
  std::ranges::sort(injector.planned_, {},
                    [](const Injection& one) { return std::pair{place_of(one), one.amount}; });
  for (const Injection& planned : schedule.faults) injector.enabled_ |= planned.fault;
  return injector;
}

void Injector::choose_rates(Fault allowed) {
  std::uint64_t latencys_choice = 0;
  for (const FaultKind& kind : fault_kinds) {
    // A draw of its own would change what every seed and every fuzzer's input has meant so far.
    const std::uint64_t choice =
        kind.fault == Fault::slow_connect ? latencys_choice : choices_.below(2 * rates);
    if (kind.fault == Fault::latency) latencys_choice = choice;
    if (choice < rates || !has(allowed, kind.fault)) continue;
    enabled_ |= kind.fault;
    // Buffers are sized once in a run, so a low rate would mean never.
    one_in_.at(index_of(kind.fault)) =
        kind.fault == Fault::small_buffers ? 2 : 2U << (choice - rates);
  }
}

std::optional<std::uint64_t> Injector::drawn_amount(Fault fault, std::uint64_t most) {
  if (choices_.below(one_in_.at(index_of(fault))) != 1) return std::nullopt;
  // Every order of magnitude is as likely as any other.
  const std::uint64_t least = kind_of(fault).least;
  const std::uint64_t width =
      choices_.below(static_cast<unsigned>(std::bit_width(most - least)) + 1U);
  return least + choices_.below(std::min(std::uint64_t{1} << width, most - least + 1));
}

std::optional<std::uint64_t> Injector::planned_amount(Fault fault, const Actor& actor) const {
  const Place here{fault, actor.chances.at(index_of(fault)), actor.name};
  const auto found = std::ranges::lower_bound(planned_, here, {}, place_of);
  if (found == planned_.end() || place_of(*found) != here) return std::nullopt;
  return found->amount;
}

const Injection* Injector::decide(Fault fault, Actor& actor, std::uint64_t most) {
  const FaultKind& kind = kind_of(fault);
  const std::uint64_t chance = ++actor.chances.at(index_of(fault));
  most = std::clamp(most, kind.least, kind.most);
  const auto amount = planned_.empty() ? drawn_amount(fault, most) : planned_amount(fault, actor);
  if (!amount) return nullptr;
  injected_.faults.push_back({fault, actor.name, chance, std::clamp(*amount, kind.least, most)});
  if (injected_.faults.size() == most_faults) stop();
  return &injected_.faults.back();
}

}  // namespace ae::sim
