#include "conformance/ae/evidence.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "conformance/ae/channel.hpp"
#include "conformance/ae/files.hpp"
#include "conformance/ae/foreign_subject.hpp"
#include "conformance/ae/inspection/debug_info.hpp"
#include "conformance/ae/inspection/function_names.hpp"
#include "conformance/report/judge_options.hpp"
#include "properties/checker/checker.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;
using namespace properties;

constexpr std::size_t most_lines = 40;
constexpr std::size_t longest_line = 300;

// The index of the event with which the trace first breaks the clause. The harm that a risky
// situation does shows as another clause's breach, so failing that it is the first after a risk.
std::optional<std::size_t> moment_of_breach(Trace trace, const Dialect& dialect,
                                            std::string_view id) {
  for (const bool must_be_its_own : {true, false}) {
    const auto is_sound_up_to = [&](const Record& last) {
      const Verdict verdict = check(Trace{trace.data(), &last + 1}, dialect);
      return std::ranges::none_of(verdict.breaches, [&](const Breach& breach) {
        return must_be_its_own ? breach.clause.id() == id : breach.hazards > 0;
      });
    };
    const auto found = std::partition_point(trace.begin(), trace.end(), is_sound_up_to);
    if (found != trace.end()) return found - trace.begin();
  }
  return std::nullopt;
}

Function function_of(const Call& call) {
  if (const auto* hook = std::get_if<SetHook>(&call)) {
    return hook->which == Sleep::before ? Function::before_sleep : Function::after_sleep;
  }
  for (const auto& [is_it, function] :
       {std::pair{std::holds_alternative<Create>(call), Function::create},
        {std::holds_alternative<Destroy>(call), Function::destroy},
        {std::holds_alternative<Main>(call), Function::main},
        {std::holds_alternative<Resize>(call), Function::resize},
        {std::holds_alternative<Watch>(call), Function::watch},
        {std::holds_alternative<Unwatch>(call), Function::unwatch},
        {std::holds_alternative<AddTimer>(call), Function::add_timer},
        {std::holds_alternative<Cancel>(call), Function::cancel},
        {std::holds_alternative<Wait>(call), Function::wait}}) {
    if (is_it) return function;
  }
  return Function::process;
}

// The call that has just returned, or else the one in progress.
Function last_called(Trace trace) {
  int returns = 0;
  for (const Record& record : std::views::reverse(trace)) {
    if (std::holds_alternative<Returned>(record.event)) ++returns;
    const auto* call = std::get_if<Call>(&record.event);
    if (call != nullptr && --returns <= 0) return function_of(*call);
  }
  return Function::create;
}

std::string text_of(const SourceLine& at, std::uint64_t address) {
  return at.file.empty() ? fmt::format("{} at {:#x}", at.function, address)
                         : fmt::format("{} at {}:{}", at.function, shown(at.file), at.line);
}

// Runs a finding's scenarios in a fresh process, and keeps what a trace does not show.
class Rerun {
 public:
  Rerun(Binary binary, const Dialect& dialect)
      : binary_(std::move(binary)), dialect_(dialect), debug_info_(binary_.path) {
    binary_.environment.push_back(fmt::format("{}={}", channel::errors_variable, errors_.native()));
    write_file(errors_, "");
    subject_ = start_subject(
        binary_, {[this](const Crash& crash) { crash_ = crash; }, [this] { return abort_at_; }});
  }

  void run(const Series& series, std::optional<std::size_t> abort_at = {}) {
    subject_->refresh();
    fs::resize_file(errors_, 0);
    crash_.reset();
    abort_at_ = abort_at;
    for (const Scenario& scenario : series) {
      for (std::size_t time = 0; time < scenario.times && !crash_; ++time) {
        const Trace trace = subject_->run(scenario, dialect_);
        trace_.assign(trace.begin(), trace.end());
      }
    }
  }

  // Where the loop was when it broke the clause, in the run that has just been made.
  std::string place_of_breach(const Series& series, std::string_view id) {
    const auto moment = moment_of_breach(trace_, dialect_, id);
    if (!moment || series.size() > 1 || series.front().times > 1) return {};
    const Event& event = trace_[*moment].event;
    if (std::holds_alternative<Died>(event)) return {};  // of damage that was found afterwards
    const auto address = binary_.entry_points[last_called(Trace{trace_}.first(*moment + 1))];
    if (std::holds_alternative<Entered>(event) || std::holds_alternative<PollBegan>(event) ||
        std::holds_alternative<PollEnded>(event)) {
      run(series, moment);
      // In a stripped binary, the function that was called says more than one with no name.
      if (std::string frames = stack(); !frames.starts_with("? ")) return frames;
    }
    return address == 0 ? "" : text_of(debug_info_.lines_at(address).back(), address) + "\n";
  }

  [[nodiscard]] std::string stack() const {
    if (!crash_) return {};
    std::string lines;
    if (const auto handler = missing_symbol_behind(*crash_, binary_)) {
      lines = source_name(*handler) + "\n";
    }
    for (const std::uint64_t address : crash_->stack) {
      if (address != 0) lines += frames_at(address, "");
    }
    return lines;
  }

  [[nodiscard]] std::string errors() const {
    Words lines = absl::StrSplit(contents_of(errors_), '\n', absl::SkipWhitespace{});
    std::string kept;
    for (const std::string& line : lines) {
      if (line.starts_with("SUMMARY: AddressSanitizer")) break;  // a map of shadow memory follows
      if (std::ranges::count(kept, '\n') >= std::ptrdiff_t{most_lines}) return kept + "...\n";
      kept += tidied(line);
    }
    return kept;
  }

 private:
  [[nodiscard]] std::string frames_at(std::uint64_t address, std::string_view indent) const {
    std::string lines;
    for (const SourceLine& at : debug_info_.lines_at(address)) {
      if (at.function != "_start") lines += fmt::format("{}{}\n", indent, text_of(at, address));
    }
    return lines;
  }

  // A sanitizer's line without what differs between runs, and with its frame as a source line.
  [[nodiscard]] std::string tidied(std::string line) const {
    if (line.starts_with("    #")) {
      const std::string module = "(" + binary_.path.native() + "+";
      const std::size_t at = line.find(module);
      if (at == std::string::npos) return {};
      return frames_at(std::strtoull(&line[at + module.size()], nullptr, 0), "  ");
    }
    if (line.starts_with("====") || line.starts_with("SUMMARY: ")) return {};
    if (const std::size_t end = line.find("==", 2); line.starts_with("==") && end != line.npos) {
      line = line.substr(0, line.find(" on address ")).substr(end + 2);  // after the process's id
    }
    if (const std::size_t end = line.find(": runtime error"); end != std::string::npos) {
      line = shown(line.substr(0, end)) + line.substr(end);
    }
    return without_addresses(line.substr(0, longest_line)) + "\n";
  }

  static std::string without_addresses(std::string line) {
    constexpr std::size_t shortest_address = 10;
    for (std::size_t at = 0; (at = line.find("0x", at)) != std::string::npos; ++at) {
      const std::size_t end =
          std::min(line.find_first_not_of("0123456789abcdefx", at), line.size());
      if (end - at >= shortest_address) line.replace(at, end - at, "0x...");
    }
    return line;
  }

  Binary binary_;
  Dialect dialect_;
  DebugInfo debug_info_;
  TemporaryFolder folder_{"ae-conform-"};
  fs::path errors_ = folder_.path() / "errors";
  std::optional<Crash> crash_;
  std::optional<std::size_t> abort_at_;
  std::unique_ptr<Subject> subject_;
  std::vector<Record> trace_;
};

// What was seen comes before the usual remedy, which is the last of a row's evidence if it has one.
void add(Row& row, std::string heading, std::string text) {
  const bool has_remedy = !Clause::find(row.id).value().remedy().empty();
  if (text.empty()) return;
  row.evidence.insert(row.evidence.end() - (has_remedy ? 1 : 0),
                      {std::move(heading), std::move(text)});
}

Binary with_sanitizers(const Target& target) {
  BuildOptions options = target.options;
  options.flags.insert(options.flags.end(),
                       {"-fsanitize=address,undefined", "-fno-omit-frame-pointer", "-O0"});
  return build(*target.project, options).binary;
}

}  // namespace

void add_evidence(Assessment& assessment, const Target& target, const Dialect& dialect) {
  std::vector<Row*> broken;
  for (Row& row : assessment.report.rows) {
    if (row.outcome == Outcome::broken && row.follows_from.empty()) broken.push_back(&row);
  }
  if (broken.empty()) return;

  // The verdict stands without its evidence, as it must where there is no sanitizer's runtime.
  try {
    Rerun plain{target.binary, dialect};
    for (Row* row : broken) {
      const Series& series = assessment.witnesses.at(row->id);
      plain.run(series);
      const std::string stack = plain.stack();
      add(*row, "The stack", stack);
      add(*row, "It printed", plain.errors());
      if (stack.empty()) add(*row, "It shows in", plain.place_of_breach(series, row->id));
    }
    if (!target.project || !target.binary.preloads.empty()) return;
    Rerun sanitized{with_sanitizers(target), dialect};
    for (Row* row : broken) {
      sanitized.run(assessment.witnesses.at(row->id));
      const std::string report = sanitized.errors();
      if (report.contains("Sanitizer") || report.contains("runtime error")) {
        add(*row, "Under ASan and UBSan", report);
      }
    }
  } catch (const CannotJudge& reason) {
    add(*broken.front(), "It could not be run again for more evidence", reason.what());
  }
}

}  // namespace ae::conformance
