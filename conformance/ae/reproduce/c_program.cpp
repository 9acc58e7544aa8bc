#include "conformance/ae/reproduce/c_program.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "conformance/ae/reproduce/helpers.hpp"
#include "properties/scenario/notation.hpp"
#include "properties/scenario/scenario_text.hpp"

namespace ae::conformance {
namespace {

using namespace properties;
using namespace std::chrono_literals;
using Names = std::initializer_list<std::pair<int, std::string_view>>;

constexpr Micros longest_wait = 10s;

constexpr std::string_view heading =
    R"(/* Build this with your ae.c and what that needs, and run it:
 *
 *   cc -g -fsanitize=address,undefined -pthread this.c ae.c ...
 *
 * It prints each call and callback of the scenario below. Real time is not exact, so what hangs on
 * less than a few milliseconds, or on the order of a batch, may differ from run to run.
 *
 *   {}
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
)"
    "\n#include \"ae.h\"\n"
    R"(
enum {{ FDS = {} }}; /* lower numbers are the scenario's */
)";

std::string bits_as(int bits, Names names) {
  if (bits <= 0) return std::to_string(bits);
  std::vector<std::string_view> set;
  for (const auto& [bit, name] : names) {
    if (any(bits, bit)) set.push_back(name);
  }
  return fmt::to_string(fmt::join(set, " | "));
}

std::string mask(int bits) {
  return bits_as(bits,
                 {{readable, "AE_READABLE"}, {writable, "AE_WRITABLE"}, {barrier, "AE_BARRIER"}});
}

std::string flags(int bits) {
  return bits_as(bits, {{file_events, "AE_FILE_EVENTS"},
                        {time_events, "AE_TIME_EVENTS"},
                        {dont_wait, "AE_DONT_WAIT"},
                        {call_before_sleep, "AE_CALL_BEFORE_SLEEP"},
                        {call_after_sleep, "AE_CALL_AFTER_SLEEP"}});
}

std::string indented(const std::string& lines) {
  if (lines.empty()) return lines;
  return "  " + absl::StrReplaceAll(lines.substr(0, lines.size() - 1), {{"\n", "\n  "}}) + "\n";
}

bool can_be_open(int fd) { return fd >= 0 && fd < largest_set; }

[[noreturn]] void needs_the_simulator(const Step& step, std::string_view reason) {
  throw std::invalid_argument(fmt::format(
      "this scenario needs the simulator: \"{}\" {}. Send the scenario itself, with the "
      "trace that \"ae-conform replay\" prints",
      text(step), reason));
}

class Writer {
 public:
  explicit Writer(const Scenario& scenario) : scenario_(scenario), steps_(scenario.steps) {
    for (const Step& step : steps_) {
      if (names_descriptor(step.op) && can_be_open(step.target)) descriptors_.insert(step.target);
      if (step.op == Op::timer)
        declarations_ += fmt::format("static long long t{} = -1;\n", step.target);
      has_main_ |= step.op == Op::main;
    }
  }

  std::string program() {
    const std::string steps = top_level();
    const std::string code =
        fmt::format("{}{}{}{}\nint main(void) {{\n{}  return 0;\n}}\n", declarations_, handlers(),
                    functions_, on_alarm(), indented(setting_up() + steps));
    std::string scenario = text(scenario_);
    scenario.pop_back();
    const int beyond = std::max(descriptors_.empty() ? 0 : *descriptors_.rbegin(), 2) + 1;
    return fmt::format(heading, absl::StrReplaceAll(scenario, {{"\n", "\n *   "}}), beyond) +
           helpers_for(code) + code;
  }

 private:
  // ---- The parts of the program -----------------------------------------------------------------

  [[nodiscard]] std::string setting_up() const {
    std::string lines = fmt::format(
        "struct sigaction action = {{.sa_handler = on_alarm}};\n"
        "struct itimerval patience = {{{{{0}, 0}}, {{{0}, 0}}}};\n"
        "struct rlimit limit;\n"
        "getrlimit(RLIMIT_NOFILE, &limit);\n"
        "limit.rlim_cur = limit.rlim_max;\n"
        "setrlimit(RLIMIT_NOFILE, &limit);\n"
        "output = fcntl(STDOUT_FILENO, F_DUPFD, FDS);\n"
        "signal(SIGPIPE, SIG_IGN);\n"
        "sigaction(SIGALRM, &action, NULL);\n"
        "setitimer(ITIMER_REAL, &patience, NULL);\n",
        ceil<std::chrono::seconds>(waits_ + 1s).count());
    if (interrupts_) lines += "main_thread = pthread_self();\n";
    for (const int fd : descriptors_) lines += fmt::format("open_as(SOCKET, {});\n", fd);
    return lines + "\n";
  }

  [[nodiscard]] std::string on_alarm() const {
    return fmt::format(
        "\n/* Ends a poll that would otherwise go on for ever. */\n"
        "static void on_alarm(int signal) {{\n  say(\"interrupted\");\n{}}}\n",
        has_main_ && !interrupts_ ? "  if (polls_left > 0) aeStop(loop);\n" : "");
  }

  [[nodiscard]] std::string handlers() const {
    std::string code;
    for (const Proc handler : handlers_) {
      code += fmt::format(
          "\nstatic void {0}(aeEventLoop *el, int fd, void *data, int mask) {{\n"
          "  say(\"{0} is called for %d with mask %d\", fd, mask);\n"
          "  if (script[fd][{1}]) script[fd][{1}]();\n}}\n",
          handler, static_cast<int>(handler));
    }
    return code;
  }

  std::string top_level() {
    std::string lines;
    bool destroyed = false;
    for (std::size_t index = 0; index < steps_.size(); index = end_of(steps_, index)) {
      const Step& step = steps_[index];
      const bool needs_loop = role_of(step.op) == Role::call && step.op != Op::wait;
      if (needs_loop && destroyed) continue;
      if (needs_loop && !has_loop_)
        lines += creation(step.op == Op::create ? step.target : default_set);
      lines += statements(index);
      destroyed |= step.op == Op::destroy;
      has_loop_ &= !destroyed;
    }
    return has_loop_ ? lines + "ending = 1;\nDO(aeDeleteEventLoop(loop));\n" : lines;
  }

  std::string creation(int size) {
    has_loop_ = true;
    std::string lines = fmt::format("if (!DO((loop = aeCreateEventLoop({})))) return 1;\n", size);
    if (has_main_) {
      define("void", "count_poll", "aeEventLoop *el",
             "if (polls_left > 0 && --polls_left == 0) DO(aeStop(loop));\n");
      lines += "aeSetBeforeSleepProc(loop, count_poll); /* so that aeMain ends */\n";
    }
    return lines;
  }

  // ---- Callbacks --------------------------------------------------------------------------------

  // Each call of a callback takes its steps up to the next `return`.
  std::string script_of(std::size_t owner, bool gives_period) {
    std::vector<std::string> calls{""};
    for (auto index = owner + 1; index < end_of(steps_, owner); index = end_of(steps_, index)) {
      const Step& step = steps_[index];
      if (step.op == Op::finalizer) continue;
      if (step.op != Op::return_) {
        calls.back() += statements(index);
        continue;
      }
      if (gives_period) {
        expect_wait(Millis{std::min<std::int64_t>(step.amount, int_max)});
        calls.back() += fmt::format("return {};\n", step.amount);
      }
      calls.emplace_back();
    }
    std::string lines;
    for (std::size_t call = 0; call < calls.size(); ++call) {
      if (calls[call].empty()) continue;
      lines += fmt::format("if (call == {}) {{\n{}}}\n", call + 1, indented(calls[call]));
    }
    return lines.empty() ? lines
                         : "static int calls;\nconst int call = ending ? 0 : ++calls;\n" + lines;
  }

  // Returns its name.
  std::string define(std::string_view result, std::string name, std::string_view parameters,
                     const std::string& body) {
    functions_ +=
        fmt::format("\nstatic {} {}({}) {{\n{}}}\n", result, name, parameters, indented(body));
    return name;
  }

  std::string watch(std::size_t index) {
    const Step& step = steps_[index];
    handlers_.insert(step.handler);
    const std::string body = script_of(index, false);
    std::string lines = fmt::format("SHOW(aeCreateFileEvent(loop, {}, {}, {}, NULL));\n",
                                    step.target, mask(step.bits), step.handler);
    const auto slot = fmt::format("script[{}][{}]", step.target, static_cast<int>(step.handler));
    if (!can_be_open(step.target)) return lines;
    const bool is_first = watched_.insert(step.target).second;
    if (!body.empty()) {
      return lines + fmt::format("{} = {};\n", slot,
                                 define("void", fmt::format("step_{}", index + 1), "void", body));
    }
    return is_first && step.depth == 0 ? lines : lines + slot + " = NULL;\n";
  }

  std::string timer(std::size_t index) {
    const Step& step = steps_[index];
    expect_wait(Millis{std::clamp<std::int64_t>(step.amount, 0, int_max)});
    const std::string label = fmt::format("t{}", step.target);
    std::string finalizer = "NULL";
    for (auto child = index + 1; child < end_of(steps_, index); child = end_of(steps_, child)) {
      if (steps_[child].op != Op::finalizer) continue;
      finalizer =
          define("void", "finalize_" + label, "aeEventLoop *el, void *data",
                 fmt::format("say(\"{} is finalized\");\n{}", label, script_of(child, false)));
      break;
    }
    const std::string callback = define(
        "period", "on_" + label, "aeEventLoop *el, long long id, void *data",
        fmt::format("say(\"{} fires\");\n{}return AE_NOMORE;\n", label, script_of(index, true)));
    return fmt::format("SHOW(({} = aeCreateTimeEvent(loop, {}, {}, NULL, {})));\n", label,
                       step.amount, callback, finalizer);
  }

  std::string hook(std::size_t index) {
    const bool is_before = steps_[index].op == Op::before_sleep;
    const bool counts = is_before && has_main_;
    std::string name = counts ? "count_poll" : "NULL";
    if (steps_[index].bits != 0) {
      name =
          define("void", fmt::format("hook_{}", index + 1), "aeEventLoop *el",
                 fmt::format("say(\"{}-sleep is called\");\n{}{}", is_before ? "before" : "after",
                             script_of(index, false), counts ? "count_poll(el);\n" : ""));
    }
    return fmt::format("DO(aeSet{}SleepProc(loop, {}));\n", is_before ? "Before" : "After", name);
  }

  std::string later(std::size_t index) {
    std::string body = pause(steps_[index]);
    for (auto child = index + 1; child < end_of(steps_, index); child = end_of(steps_, child)) {
      interrupts_ |= steps_[child].op == Op::interrupt;
      body += steps_[child].op == Op::interrupt ? "pthread_kill(main_thread, SIGALRM);\n"
                                                : statements(child);
    }
    const auto name = define("void*", fmt::format("later_{}", index + 1), "void *unused",
                             body + "return NULL;\n");
    return fmt::format("in_thread({});\n", name);
  }

  // ---- Steps ------------------------------------------------------------------------------------

  std::string statements(std::size_t index) {
    const Step& step = steps_[index];
    switch (step.op) {
      case Op::create: return {};
      case Op::destroy: return "DO(aeDeleteEventLoop(loop));\n";
      case Op::main:
        return fmt::format("polls_left = {};\nDO(aeMain(loop));\npolls_left = 0;\n", step.target);
      case Op::run: return fmt::format("SHOW(aeProcessEvents(loop, {}));\n", flags(step.bits));
      case Op::stop: return "DO(aeStop(loop));\n";
      case Op::resize: return fmt::format("SHOW(aeResizeSetSize(loop, {}));\n", step.target);
      case Op::watch: return watch(index);
      case Op::unwatch:
        return fmt::format("DO(aeDeleteFileEvent(loop, {}, {}));\n", step.target, mask(step.bits));
      case Op::timer: return timer(index);
      case Op::cancel:
        return fmt::format("if (t{0} != -1) SHOW(aeDeleteTimeEvent(loop, t{0}));\n", step.target);
      case Op::cancel_id: return fmt::format("SHOW(aeDeleteTimeEvent(loop, {}));\n", step.amount);
      case Op::reschedule: return {};  // no ae.h has it, so a replay skips it too
      case Op::before_sleep:
      case Op::after_sleep: return hook(index);
      case Op::dont_wait: return fmt::format("DO(aeSetDontWait(loop, {}));\n", step.bits);
      case Op::wait:
        expect_wait(Millis{step.amount});
        return fmt::format("SHOW(aeWait({}, {}, {}));\n", step.target, mask(step.bits),
                           step.amount);
      case Op::other_loop:
      case Op::churn: needs_the_simulator(step, "has the judge watch a second loop");
      case Op::sleep: return pause(step);
      case Op::later: return later(index);
      case Op::refuse:
      case Op::break_poller: needs_the_simulator(step, "makes the kernel fail");
      case Op::step_wall: needs_the_simulator(step, "would set this machine's clock");
      case Op::interrupt: needs_the_simulator(step, "is a signal at the moment that a poll blocks");
      default: return on_descriptor(step);
    }
  }

  std::string on_descriptor(const Step& step) {
    const int fd = step.target;
    if (!can_be_open(fd)) return {};
    const auto reopen = [&](std::string_view kind) {
      const auto opening = fmt::format("DO(open_as({}, {}));\n", kind, fd);
      return has_loop_ && watched_.contains(fd)
                 ? fmt::format("DO(aeDeleteFileEvent(loop, {}, -1));\n{}", fd, opening)
                 : opening;
    };
    switch (step.op) {
      case Op::socket: return reopen("SOCKET");
      case Op::pipe_reader: return reopen("PIPE_READER");
      case Op::pipe_writer: return reopen("PIPE_WRITER");
      case Op::drain: return fmt::format("DO(read_all({}));\n", fd);
      case Op::fill: return fmt::format("DO(fill({}));\n", fd);
      case Op::send: return fmt::format("DO(send_byte(peer[{}]));\n", fd);
      case Op::consume: return fmt::format("DO(read_all(peer[{}]));\n", fd);
      case Op::shutdown: return fmt::format("DO(shutdown(peer[{}], SHUT_WR));\n", fd);
      case Op::hangup: return fmt::format("read_all(peer[{0}]);\nDO(hang_up({0}));\n", fd);
      case Op::reset:
        return fmt::format("send_byte({0}); /* left unread */\nDO(hang_up({0}));\n", fd);
      default: needs_the_simulator(step, "has no counterpart in plain C");
    }
  }

  std::string pause(const Step& step) {
    if (Micros{step.amount} > longest_wait) needs_the_simulator(step, "would take too long");
    expect_wait(Micros{step.amount});
    return fmt::format("DO(sleep_us({}));\n", step.amount);
  }

  // A longer one is not waited for.
  void expect_wait(Micros time) {
    if (time > 0s && time <= longest_wait) waits_ += time;
  }

  const Scenario& scenario_;
  std::span<const Step> steps_;
  std::set<int> descriptors_;
  std::set<int> watched_;
  std::set<Proc> handlers_;
  std::string declarations_;
  std::string functions_;
  Micros waits_{};
  bool has_main_ = false;
  bool has_loop_ = false;
  bool interrupts_ = false;
};

}  // namespace

std::string as_c_program(const Series& series) {
  if (series.size() > 1 || series.front().times > 1) {
    throw std::invalid_argument(
        "this is a series of scenarios, which only \"ae-conform replay\" can run");
  }
  return Writer{series.front()}.program();
}

}  // namespace ae::conformance
