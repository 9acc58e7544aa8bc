#include "properties/scenario/trace_text.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <iterator>
#include <system_error>
#include <variant>

#include "properties/scenario/notation.hpp"
#include "properties/scenario/scenario_text.hpp"

namespace ae::properties {
namespace {

std::string error_text(int error) { return std::generic_category().message(error); }

std::string line(const Create& e) { return fmt::format("create {}", e.size); }
std::string line(const Destroy& /*e*/) { return "destroy"; }
std::string line(const Main& /*e*/) { return "main"; }
std::string line(const Process& e) { return fmt::format("run {}", FlagsText{e.flags}); }
std::string line(const Stop& /*e*/) { return "stop"; }
std::string line(const Resize& e) { return fmt::format("resize {}", e.size); }
std::string line(const Watch& e) {
  return fmt::format("watch {} {} {}, data {}", e.fd, MaskText{e.mask}, e.handler, e.data);
}
std::string line(const Unwatch& e) { return fmt::format("unwatch {} {}", e.fd, MaskText{e.mask}); }
std::string line(const AddTimer& e) {
  return fmt::format("timer t{} {}{}", e.label, TimeText{e.delay},
                     e.has_finalizer ? ", with a finalizer" : "");
}
std::string line(const Cancel& e) { return fmt::format("cancel-id {}", e.id); }
std::string line(const Reschedule& e) {
  return fmt::format("reschedule id {} {}", e.id, TimeText{e.delay});
}
std::string line(const SetHook& e) { return fmt::format("{} {}", e.which, e.on ? "on" : "off"); }
std::string line(const SetDontWait& e) { return fmt::format("dont-wait {}", e.on ? "on" : "off"); }
std::string line(const Wait& e) {
  return fmt::format("wait {} {} {}", e.fd, MaskText{e.mask}, TimeText{e.timeout});
}
std::string line(const Returned& e) {
  return e.error == 0 ? fmt::format("= {}", e.value)
                      : fmt::format("= {} ({})", e.value, error_text(e.error));
}

std::string line(const FileCalled& e) {
  return fmt::format("handler {}: {} is ready for {}, data {}", e.handler, e.fd, MaskText{e.mask},
                     e.data);
}
std::string line(const TimerCalled& e) { return fmt::format("t{} fires, id {}", e.label, e.id); }
std::string line(const Finalized& e) { return fmt::format("t{} is finalized", e.label); }
std::string line(const HookCalled& e) { return fmt::format("{} runs", e.which); }
std::string line(const Left& e) {
  return e.result == ae_nomore ? "" : fmt::format("return {}", TimeText{Millis{e.result}});
}
std::string line(const WrongLoop& /*e*/) { return "(given the wrong loop)"; }
std::string line(const OtherLoopBegan& /*e*/) { return "other-loop"; }
std::string line(const Crossed& /*e*/) { return "one loop runs a callback of the other"; }
std::string line(const Churned& e) {
  return fmt::format("churn: {} bytes after {} rounds, {} after {}", e.bytes_halfway, e.rounds / 2,
                     e.bytes_at_end, e.rounds);
}

std::string line(const MaskSeen& e) { return fmt::format("(mask {})", MaskText{e.mask}); }
std::string line(const DataSeen& e) { return fmt::format("(data {})", e.data); }
std::string line(const SizeSeen& e) { return fmt::format("(size {})", e.size); }
std::string line(const DescriptorsSeen& e) {
  return fmt::format("(descriptors: {} open{}{})", e.opened,
                     e.inheritable == 0 ? "" : fmt::format(", {} not close-on-exec", e.inheritable),
                     e.lost == 0 ? "" : fmt::format(", {} of the program's closed", e.lost));
}
std::string line(const Leftovers& e) {
  if (e.bytes <= 0 && e.real_descriptors <= 0) return "";
  return fmt::format("left behind: {} bytes, {} real descriptors", e.bytes, e.real_descriptors);
}

std::string line(const PollBegan& e) { return fmt::format("poll {}", TimeText{e.timeout}); }
std::string line(const Readiness& e) {
  const bool idle = !e.in && !e.out && !e.hang_up && !e.error;
  return fmt::format("kernel: {} is{}{}{}{}{}", e.fd, idle ? " idle" : "", e.in ? " readable" : "",
                     e.out ? " writable" : "", e.hang_up ? " hung-up" : "",
                     e.error ? " in-error" : "");
}
std::string line(const Delivered& e) {
  return fmt::format("kernel: the batch holds {}, for {}", e.fd, MaskText{e.mask});
}
std::string line(const PollEnded& e) {
  static constexpr std::array endings{"ready",
                                      "ready, batch full",
                                      "timed out",
                                      "interrupted",
                                      "blocks for ever (so the scenario interrupts it)",
                                      "failed"};
  return fmt::format("poll: {}", endings.at(static_cast<std::size_t>(e.how)));
}
std::string line(const Refused& e) { return fmt::format("kernel: {}", error_text(e.error)); }
std::string line(const WallClockSet& /*e*/) { return ""; }
std::string line(const Happened& e) { return text(e.step); }
std::string line(const Died& e) { return fmt::format("the loop {}", text(e)); }

template <class... Alternatives>
std::string line(const std::variant<Alternatives...>& event) {
  return std::visit([](const auto& held) { return line(held); }, event);
}

template <class... Kinds>
bool is(const Event& event) {
  return (std::holds_alternative<Kinds>(event) || ...);
}

}  // namespace

std::string text(Died death) {
  switch (death.fate) {
    case Fate::crashed: return fmt::format("crashed ({})", strsignal(death.code));
    case Fate::exited: return fmt::format("ended the process with status {}", death.code);
    case Fate::spun: return "spun";
    case Fate::hung: return "blocked in a real system call";
    case Fate::hoarded: return "took memory without end";
    case Fate::wrote_to_freed_memory: return "wrote to memory that it had freed";
    case Fate::wrote_out_of_bounds: return "wrote beyond a block that it had allocated";
    case Fate::freed_wrongly: return "freed a block twice, or one that it had not allocated";
    case Fate::overwrote_the_trace: return "wrote to memory that is not its own";
    case Fate::overflowed: break;
  }
  return fmt::format("filled the trace, which holds {} events", longest_trace);
}

std::string text(Trace trace) {
  std::string out;
  std::size_t depth = 0;
  bool just_called = false;
  for (const auto& [at, event, step] : trace) {
    if (is<Returned>(event)) --depth;
    const std::string said = line(event);
    const bool continues_a_line = is<MaskSeen, DataSeen, SizeSeen, DescriptorsSeen>(event) ||
                                  (is<Returned>(event) && just_called);
    if (continues_a_line && !out.empty()) {
      out.insert(out.size() - 1, " " + said);
    } else if (!said.empty()) {
      const std::chrono::duration<double, std::milli> elapsed = at - trace.front().at;
      fmt::format_to(std::back_inserter(out), "{:>10.3f} ms  {:{}}{}\n", elapsed.count(), "",
                     2 * depth, said);
    }
    if (is<Left>(event)) --depth;
    if (is<Call, Entered>(event)) ++depth;
    just_called = is<Call>(event);
  }
  return out;
}

}  // namespace ae::properties
