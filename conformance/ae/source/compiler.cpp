#include "conformance/ae/source/compiler.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "conformance/report/judge_options.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_lines_shown = 30;

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words compiler_for(bool is_cxx) {
  const char* chosen = std::getenv(is_cxx ? "CXX" : "CC");
  const Words words = absl::StrSplit(chosen == nullptr ? "" : chosen, ' ', absl::SkipEmpty{});
  return words.empty() ? Words{is_cxx ? "c++" : "cc"} : words;
}

bool is_cxx(const fs::path& source, const Words& flags) {
  return !is_c_source(source) || std::ranges::contains(flags, "-xc++");
}

// The header that GCC or Clang says it could not find, if it does.
fs::path header_missed_in(const std::string& output) {
  for (const auto& [opening, closing] :
       {std::pair<std::string_view, std::string_view>{"fatal error: '", "' file not found"},
        std::pair<std::string_view, std::string_view>{"fatal error: ", ": No such file"}}) {
    const std::size_t begin = output.find(opening);
    const std::size_t end = output.find(closing, begin);
    if (end != std::string::npos) return output.substr(0, end).substr(begin + opening.size());
  }
  return {};
}

std::string first_lines(const std::string& output) {
  Words lines = absl::StrSplit(output, '\n', absl::SkipEmpty{});
  if (lines.size() > most_lines_shown) {
    lines.resize(most_lines_shown);
    lines.emplace_back("...");
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace

BuildFailure::BuildFailure(const Words& command, const std::string& output)
    : std::runtime_error(
          fmt::format("\n\n$ {}\n{}\n\n", shell_text(command), first_lines(output))) {}

Compiler::Compiler(const Project& project, Words flags)
    : project_(project), flags_(std::move(flags)) {
  for (const Path& file : project.files_ending_in("compile_commands.json")) {
    projects_flags_ = read_compile_commands(file);
    if (has_command_for(project.loop())) return;
  }
  projects_flags_.clear();
}

bool Compiler::has_command_for(const Path& source) const {
  return projects_flags_.contains(source);
}

Words Compiler::command_for(const Path& source, const Words& more) const {
  const bool as_cxx = is_cxx(source, more);
  Words command = compiler_for(as_cxx);
  // Old code is judged as it is: what new compilers refuse by default was once only a warning.
  append(command, !as_cxx
                      ? Words{"-std=gnu11", "-Wno-error=implicit-function-declaration",
                              "-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion",
                              "-Wno-error=implicit-int", "-fpermissive"}
                      : Words{"-std=gnu++17"});
  append(command, {"-w", "-g", "-O1", "-fPIC", "-ffunction-sections", "-fdata-sections",
                   "-U_FORTIFY_SOURCE", "-D_GNU_SOURCE", "-iquote", source.parent_path()});
  append(command, more);
  if (has_command_for(source)) append(command, projects_flags_.at(source));
  append(command, flags_);
  append(command, header_folders_);
  return command;
}

fs::path Compiler::compile(const Path& source, const Words& more, const Path& text) {
  const Path object = folder_.path() / fmt::format("{}.o", ++objects_);
  const bool as_cxx = is_cxx(source, more);
  const auto failure_with = [&](const Words& options) -> std::optional<BuildFailure> {
    for (;;) {
      Words command = command_for(source, options);
      append(command, {"-c", text.empty() ? source : text, "-o", object});
      const Finished finished = run_command(command);
      if (finished.succeeded) return std::nullopt;
      if (!supply_header(header_missed_in(finished.output))) {
        return BuildFailure(command, finished.output);
      }
    }
  };
  // The newest standards refuse much old code, so they come second.
  if (const auto failure = failure_with(more)) {
    Words as_new_code{as_cxx ? "-std=gnu++23" : "-std=gnu23"};
    append(as_new_code, more);
    if (failure_with(as_new_code)) throw BuildFailure{*failure};
  }
  has_cxx_ |= as_cxx;
  return object;
}

// Puts the nearest header of that name in reach. Returns whether there is a point in trying again.
bool Compiler::supply_header(const Path& header) {
  if (header.empty()) return false;
  std::string folder;
  if (const std::vector<Path> found = project_.files_ending_in(header); !found.empty()) {
    folder = found.front().native().substr(0, found.front().native().rfind(header.native()));
  } else if (header.native().contains("config") && !header.has_parent_path() &&
             !fs::exists(folder_.path() / header)) {
    // The project's configure would have written it, to say what extras the system has.
    folder = write(header, "").parent_path();
  }
  if (folder.empty() || std::ranges::contains(header_folders_, folder)) return false;
  // So that it hides none of the system's headers, and none of them hides it.
  append(header_folders_, {"-iquote", folder, "-idirafter", folder});
  return true;
}

fs::path Compiler::link(const Words& inputs) {
  const Path library = folder_.path() / "loop.so";
  Words command = compiler_for(has_cxx_);
  append(command, {"-w", "-shared", "-Wl,--gc-sections,--allow-multiple-definition"});
  append(command, inputs);
  append(command, flags_);
  append(command, {"-pthread", "-lm", "-o", library});
  const Finished finished = run_command(command);
  if (!finished.succeeded) throw BuildFailure(command, finished.output);
  return library;
}

std::string Compiler::complaints_of(std::string_view checks, const Path& source,
                                    const Words& more) {
  Words command = command_for(source, more);
  append(command, {"-E", "-imacros", source, write("checks" + source.extension().native(), checks),
                   "-o", folder_.path() / "checks.i"});
  return run_command(command).output;
}

fs::path Compiler::write(const std::string& name, std::string_view text) const {
  write_file(folder_.path() / name, text);
  return folder_.path() / name;
}

}  // namespace ae::conformance
