#include "conformance/ae/target.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "conformance/ae/foreign_subject.hpp"
#include "conformance/ae/inspection/function_names.hpp"
#include "properties/scenario/scenario_text.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;
using namespace properties;

Words all_shown(const std::vector<fs::path>& paths) {
  Words names;
  for (const fs::path& path : paths) names.push_back(shown(path));
  return names;
}

// The crash, if the subject cannot even make each call once, in the most ordinary way.
std::optional<Crash> crash_in_ordinary_use(const Binary& binary) {
  // Some calls crash real loops for other reasons, so they are made only to learn if zero will do.
  const auto if_in_doubt = [&](Function function, std::string_view step) {
    const bool has_more =
        std::ranges::contains(binary.shapes.with_more_arguments, usual_name(function));
    return has_more ? step : "";
  };
  const Scenario each_call = parse_scenario(fmt::format(
      "ae-scenario 1\n{}before-sleep on\nafter-sleep on\ndont-wait off\nwatch 3 write A\n"
      "timer t1 1s\nrun all\n{}wait 3 write 0ms\ncancel t1\nunwatch 3 write\n",
      if_in_doubt(Function::resize, "resize 100\n"), if_in_doubt(Function::main, "main 1\n")));
  std::optional<Crash> found;
  const auto subject = start_subject(binary, {[&](const Crash& crash) {
                                       if (crash.stack.front() != 0) found = crash;
                                     }});
  subject->run(each_call, subject->declared_dialect());
  return found;
}

// A project that always builds on jemalloc may never have run its allocator on malloc.
Built build_with_working_allocator(const Project& project, BuildOptions& options, Words& remarks) {
  Built built = build(project, options);
  const auto crash = built.neighbours.empty() ? std::nullopt : crash_in_ordinary_use(built.binary);
  if (!crash) return built;
  const SourceLine at = DebugInfo{built.binary.path}.lines_at(crash->stack.front()).back();
  if (!std::ranges::contains(built.neighbours, at.file)) return built;

  BuildOptions replacing = options;
  replacing.replaces_allocator = true;
  Built again = build(project, replacing);
  if (crash_in_ordinary_use(again.binary)) return built;
  options = replacing;
  remarks.push_back(
      fmt::format("As built here, its allocator crashes in the simplest use, at {}:{}.",
                  shown(at.file), at.line));
  return again;
}

}  // namespace

Target::Target(const std::string& given, BuildOptions chosen)
    : name(given), options(std::move(chosen)) {
  const auto remark = [&](std::string_view opening, const Words& list) {
    if (!list.empty()) remarks.push_back(fmt::format("{} {}.", opening, fmt::join(list, ", ")));
  };
  if (fs::is_directory(given) || (is_source(given) && fs::is_regular_file(given))) {
    project.emplace(given);
    file = project->loop();
    name = shown(file);
    Built built = build_with_working_allocator(*project, options, remarks);
    binary = std::move(built.binary);
    remark(fmt::format("Built {} with", name), all_shown(built.neighbours));
    remark("The C library stands in for", built.replaced);
    remark("Not judged, but a loop too:", all_shown(project->other_loops()));
  } else {
    file = locate(given);
    if (!options.backend.empty() || !options.flags.empty()) {
      throw CannotJudge("--backend and compiler flags need a source file or a project's folder");
    }
    binary = inspect(file);
  }

  remark("Giving zero for the extra arguments of", binary.shapes.with_more_arguments);
  remark("Not calling, for a shape that is not SPEC.md's:", binary.shapes.unusable);
  // Zero is a guess, and a loop that cannot bear it has done nothing wrong.
  if (!binary.shapes.with_more_arguments.empty() && crash_in_ordinary_use(binary)) {
    throw CannotJudge(fmt::format(
        "it has more arguments than SPEC.md's in {}, and it crashes when they are zero. {}",
        fmt::join(binary.shapes.with_more_arguments, ", "), adapter_advice));
  }
}

}  // namespace ae::conformance
