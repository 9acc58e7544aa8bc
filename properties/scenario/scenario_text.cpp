#include "properties/scenario/scenario_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <set>
#include <span>
#include <utility>

#include "properties/scenario/notation.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::properties {
namespace {

using sim::FormatError;
using sim::in_quotes;
using sim::Line;

enum class Argument : std::uint8_t {
  none,
  fd,
  size,
  polls,
  rounds,
  label,
  mask,
  flags,
  handler,
  on_off,
  id,
  delay,
  timeout,
  period,
  time,
  step,
};

struct Syntax {
  Op op;
  std::string_view name;
  std::string_view usage{};
  std::array<Argument, 3> arguments{};
};

using enum Argument;

constexpr std::array grammar{
    Syntax{Op::create, "create", "SIZE", {size}},
    Syntax{Op::destroy, "destroy"},
    Syntax{Op::main, "main", "POLLS", {polls}},
    Syntax{Op::run, "run", "FLAGS", {flags}},
    Syntax{Op::stop, "stop"},
    Syntax{Op::resize, "resize", "SIZE", {size}},
    Syntax{Op::watch, "watch", "FD MASK HANDLER", {fd, mask, handler}},
    Syntax{Op::unwatch, "unwatch", "FD MASK", {fd, mask}},
    Syntax{Op::timer, "timer", "LABEL DELAY", {label, delay}},
    Syntax{Op::cancel, "cancel", "LABEL", {label}},
    Syntax{Op::cancel_id, "cancel-id", "ID", {id}},
    Syntax{Op::reschedule, "reschedule", "LABEL DELAY", {label, delay}},
    Syntax{Op::before_sleep, "before-sleep", "on|off", {on_off}},
    Syntax{Op::after_sleep, "after-sleep", "on|off", {on_off}},
    Syntax{Op::dont_wait, "dont-wait", "on|off", {on_off}},
    Syntax{Op::wait, "wait", "FD MASK TIMEOUT", {fd, mask, timeout}},
    Syntax{Op::other_loop, "other-loop", "FD", {fd}},
    Syntax{Op::churn, "churn", "FD ROUNDS", {fd, rounds}},
    Syntax{Op::finalizer, "finalizer"},
    Syntax{Op::return_, "return", "[PERIOD]", {period}},
    Syntax{Op::socket, "socket", "FD", {fd}},
    Syntax{Op::pipe_reader, "pipe-reader", "FD", {fd}},
    Syntax{Op::pipe_writer, "pipe-writer", "FD", {fd}},
    Syntax{Op::drain, "drain", "FD", {fd}},
    Syntax{Op::fill, "fill", "FD", {fd}},
    Syntax{Op::sleep, "sleep", "TIME", {time}},
    Syntax{Op::refuse, "refuse"},
    Syntax{Op::break_poller, "break-poller"},
    Syntax{Op::later, "later", "TIME", {time}},
    Syntax{Op::send, "send", "FD", {fd}},
    Syntax{Op::consume, "consume", "FD", {fd}},
    Syntax{Op::shutdown, "shutdown", "FD", {fd}},
    Syntax{Op::hangup, "hangup", "FD", {fd}},
    Syntax{Op::reset, "reset", "FD", {fd}},
    Syntax{Op::step_wall, "step-wall", "TIME", {step}},
    Syntax{Op::interrupt, "interrupt"},
};

constexpr std::string_view magic = "ae-scenario";
constexpr int most_polls = 1000;
constexpr std::chrono::days longest_time{1000};

const Syntax& syntax_of(Op op) { return *std::ranges::find(grammar, op, &Syntax::op); }

// Reads the words of one line.
class LineReader {
 public:
  explicit LineReader(const Line& line) : line_(line) {}

  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    throw FormatError(line_.number, fmt::format(cause, std::forward<Arguments>(arguments)...));
  }

  template <class T>
  [[nodiscard]] T number(std::string_view word, T lowest = std::numeric_limits<T>::min(),
                         T highest = std::numeric_limits<T>::max()) const {
    T value{};
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc{} || end != word.data() + word.size() || value < lowest ||
        value > highest) {
      fail("{} is not a whole number from {} to {}", in_quotes(word), lowest, highest);
    }
    return value;
  }

  [[nodiscard]] Step read_step() const {
    const auto* const syntax = std::ranges::find(grammar, line_.words.front(), &Syntax::name);
    if (syntax == grammar.end()) {
      fail("{} is not a step; docs/scenarios.md lists them", in_quotes(line_.words.front()));
    }
    Step read{.op = syntax->op};
    const std::size_t given = line_.words.size() - 1;
    if (read.op == Op::return_ && given == 0) return {.op = Op::return_, .amount = ae_nomore};
    if (std::cmp_not_equal(given, 3 - std::ranges::count(syntax->arguments, none))) {
      fail("expected \"{}{}{}\"", syntax->name, syntax->usage.empty() ? "" : " ", syntax->usage);
    }
    for (std::size_t i = 0; i < given; ++i) fill(read, syntax->arguments.at(i), line_.words[i + 1]);
    return read;
  }

 private:
  void fill(Step& read, Argument kind, std::string_view word) const {
    constexpr auto any_delay = std::numeric_limits<std::int64_t>::max();
    switch (kind) {
      case none: break;
      case fd: read.target = number<int>(word); break;
      case size: read.target = number(word, -largest_set, largest_set); break;
      case polls: read.target = number(word, 1, most_polls); break;
      case rounds: read.amount = number(word, 0, most_rounds); break;
      case label:
        if (!word.starts_with('t')) fail("{} is not a timer's label, such as t1", in_quotes(word));
        read.target = number(word.substr(1), 0);
        break;
      case mask: read.bits = bits(word, mask_names); break;
      case flags: read.bits = bits(word, flag_names); break;
      case handler:
        read.handler = static_cast<Proc>(choice(word, std::array{"a", "b", "c"}));
        break;
      case on_off: read.bits = choice(word, std::array{"off", "on"}); break;
      case id: read.amount = number<std::int64_t>(word); break;
      case delay:
      case period: read.amount = length(word, Millis{1}, any_delay); break;
      case timeout: read.amount = length(word, Millis{1}, longest_time / Millis{1}); break;
      case time:
      case step:
        read.amount = length(word, Micros{1}, longest_time / Micros{1});
        if (kind == time && read.amount < 0) fail("time cannot run backwards; use step-wall");
        break;
    }
  }

  [[nodiscard]] int choice(std::string_view word, std::span<const char* const> options) const {
    const auto found = std::ranges::find(options, word);
    if (found == options.end())
      fail("{} is not one of: {}", in_quotes(word), fmt::join(options, ", "));
    return static_cast<int>(found - options.begin());
  }

  [[nodiscard]] int bits(std::string_view word, std::span<const BitName> names) const {
    std::vector<const char*> options;
    for (const BitName& known : names) options.push_back(known.name.data());
    int set = 0;
    for (const std::string_view part : sim::split(word, "+")) {
      set |= names[static_cast<std::size_t>(choice(part, options))].bits;
    }
    return set;
  }

  // In multiples of `base`, from -limit - 1 to limit.
  [[nodiscard]] std::int64_t length(std::string_view word, Micros base, std::int64_t limit) const {
    if (word == "0") return 0;
    const std::size_t digits = std::min(word.find_first_not_of("-0123456789"), word.size());
    const auto* const unit = std::ranges::find(units, word.substr(digits), &Unit::name);
    if (unit == units.end()) {
      fail("{} is not a time: a whole number, then us, ms, s, min, h or d", in_quotes(word));
    }
    const std::int64_t ratio = unit->length / base;
    if (ratio == 0) fail("{} is too fine: the loop takes whole milliseconds", in_quotes(word));
    return ratio * number(word.substr(0, digits), (-limit - 1) / ratio, limit / ratio);
  }

  const Line& line_;
};

void expect_header(std::span<const Line> lines) {
  if (lines.empty() || lines.front().words.size() != 2 || lines.front().words[0] != magic) {
    throw FormatError(lines.empty() ? 1 : lines.front().number,
                      fmt::format("a scenario begins with \"{} {}\"", magic, scenario_format));
  }
  const LineReader reader{lines.front()};
  if (const int version = reader.number(lines.front().words[1], 1); version != scenario_format) {
    reader.fail("this is format {}; a newer ae-conform is needed to read it", version);
  }
}

std::uint8_t depth_of(const Line& line, std::vector<std::size_t>& indents) {
  const LineReader reader{line};
  if (indents.empty() || line.indent > indents.back()) indents.push_back(line.indent);
  while (indents.size() > 1 && line.indent < indents.back()) indents.pop_back();
  if (line.indent != indents.back()) reader.fail("the indentation matches no earlier line");
  if (indents.size() - 1 > deepest_nesting) reader.fail("nested deeper than {}", deepest_nesting);
  return static_cast<std::uint8_t>(indents.size() - 1);
}

void expect_well_placed(std::span<const Step> steps, std::span<const Line> lines) {
  const auto misplaced = first_misplaced(steps);
  if (!misplaced) return;
  const Step& stray = steps[*misplaced];
  const LineReader reader{lines[*misplaced]};
  if (stray.depth == 0) reader.fail("\"{}\" belongs in a script: indent it", text(stray));
  std::size_t parent = *misplaced;
  while (steps[parent].depth >= stray.depth) --parent;
  if (may_nest(&steps[parent], stray)) reader.fail("a timer has only one finalizer");
  reader.fail(R"("{}" cannot stand under "{}")", text(stray), text(steps[parent]));
}

void expect_labels(std::span<const Step> steps, std::span<const Line> lines) {
  std::set<int> labels;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].op == Op::timer && !labels.insert(steps[i].target).second) {
      LineReader{lines[i]}.fail("there is already a timer t{}", steps[i].target);
    }
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (names_timer(steps[i].op) && !labels.contains(steps[i].target)) {
      LineReader{lines[i]}.fail("no step creates a timer t{}", steps[i].target);
    }
  }
}

std::string word_for(const Step& written, Argument kind) {
  switch (kind) {
    case fd:
    case size:
    case polls: return fmt::to_string(written.target);
    case label: return fmt::format("t{}", written.target);
    case mask: return text(MaskText{written.bits});
    case flags: return text(FlagsText{written.bits});
    case handler: return text(written.handler);
    case on_off: return written.bits == 0 ? "off" : "on";
    case rounds:
    case id: return fmt::to_string(written.amount);
    case period: return written.amount == ae_nomore ? "" : text(TimeText{Millis{written.amount}});
    case delay:
    case timeout: return text(TimeText{Millis{written.amount}});
    case time:
    case step: return text(TimeText{Micros{written.amount}});
    case none: break;
  }
  return {};
}

// Takes a line such as "seed 7" off the front, if it is there.
template <class T>
void read_setting(std::span<const Line>& lines, std::string_view name, T& value, T lowest,
                  T highest = std::numeric_limits<T>::max()) {
  if (lines.empty() || lines.front().words.front() != name) return;
  const LineReader reader{lines.front()};
  if (lines.front().words.size() != 2) reader.fail("expected \"{} NUMBER\"", name);
  value = reader.number(lines.front().words[1], lowest, highest);
  lines = lines.subspan(1);
}

Scenario read_scenario(std::span<const Line> lines) {
  expect_header(lines);
  lines = lines.subspan(1);

  Scenario scenario;
  read_setting<std::uint64_t>(lines, "seed", scenario.seed, 0);
  read_setting<std::size_t>(lines, "times", scenario.times, 1, most_times);
  if (lines.size() > most_steps)
    LineReader{lines[most_steps]}.fail("more than {} steps", most_steps);

  std::vector<std::size_t> indents;
  for (const Line& line : lines) {
    scenario.steps.push_back(LineReader{line}.read_step());
    scenario.steps.back().depth = depth_of(line, indents);
  }
  expect_well_placed(scenario.steps, lines);
  expect_labels(scenario.steps, lines);
  return scenario;
}

}  // namespace

Scenario parse_scenario(std::string_view text) { return read_scenario(sim::lines_of(text)); }

Series parse_series(std::string_view text) {
  const std::vector<Line> lines = sim::lines_of(text);
  expect_header(lines);
  const auto is_header = [](const Line& line) { return line.words.front() == magic; };
  Series series;
  std::size_t runs = 0;
  for (auto begin = lines.begin(); begin != lines.end();) {
    const auto end = std::find_if(begin + 1, lines.end(), is_header);
    series.push_back(read_scenario({begin, end}));
    runs += series.back().times;
    if (runs > most_times) LineReader{*begin}.fail("more than {} runs in all", most_times);
    begin = end;
  }
  return series;
}

std::string text(const Step& step) {
  const Syntax& syntax = syntax_of(step.op);
  std::string line{syntax.name};
  for (const Argument kind : syntax.arguments) {
    if (const std::string word = word_for(step, kind); !word.empty()) line += " " + word;
  }
  return line;
}

std::string text(const Scenario& scenario) {
  std::string file = fmt::format("{} {}\n", magic, scenario_format);
  if (scenario.seed != 0) file += fmt::format("seed {}\n", scenario.seed);
  if (scenario.times != 1) file += fmt::format("times {}\n", scenario.times);
  for (const Step& step : scenario.steps) {
    file += fmt::format("{:{}}{}\n", "", 2 * step.depth, text(step));
  }
  return file;
}

std::string text(const Series& series) {
  std::string file;
  for (const Scenario& scenario : series) file += (file.empty() ? "" : "\n") + text(scenario);
  return file;
}

}  // namespace ae::properties
