#include "conformance/ae/source/build.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "conformance/ae/files.hpp"
#include "conformance/ae/inspection/backends.hpp"
#include "conformance/ae/inspection/dependencies.hpp"
#include "conformance/ae/inspection/function_names.hpp"
#include "conformance/ae/source/backend_choice.hpp"
#include "conformance/ae/source/compiler.hpp"
#include "conformance/ae/source/stand_ins.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;
using properties::CannotJudge;

// A loop needs three or four. The limit keeps a logging call from dragging in a whole server.
constexpr std::size_t most_sources_tried = 24;

constexpr std::array<std::pair<std::string_view, int>, 9> constants{{{"AE_OK", 0},
                                                                     {"AE_ERR", -1},
                                                                     {"AE_NOMORE", -1},
                                                                     {"AE_READABLE", 1},
                                                                     {"AE_WRITABLE", 2},
                                                                     {"AE_BARRIER", 4},
                                                                     {"AE_FILE_EVENTS", 1},
                                                                     {"AE_TIME_EVENTS", 2},
                                                                     {"AE_DONT_WAIT", 4}}};

// What follows `--` on the command line.
struct UsersFlags {
  explicit UsersFlags(const Words& words) {
    for (const std::string& word : words) {
      const fs::path type = fs::path{word}.extension();
      const bool is_file = !word.starts_with('-') && (flags.empty() || flags.back() != "-include");
      if (is_file && is_source(word)) {
        sources.push_back(fs::weakly_canonical(fs::absolute(word)));
      } else if (is_file && (type == ".o" || type == ".a" || type == ".so")) {
        binaries.push_back(fs::absolute(word));
      } else {
        flags.push_back(word);
      }
    }
  }

  Words flags;
  std::vector<fs::path> sources;
  Words binaries;
};

// `ae::zmalloc(unsigned long)` is written as `zmalloc` where it is defined.
std::string identifier_of(const std::string& symbol) {
  const std::string name = source_name(symbol);
  const std::vector<std::string_view> words = words_in(name);
  return words.empty() ? name : std::string{words.back()};
}

class Builder {
 public:
  Builder(const Project& project, const BuildOptions& options)
      : project_(project),
        options_(options),
        users_(options.flags),
        compiler_(project, users_.flags) {}

  Built build() {
    add(project_.loop(), compile_loop());
    require_usual_constants();
    for (const fs::path& source : users_.sources) add(source, compiler_.compile(source));
    add_the_rest_of_the_loop();

    fs::path library = link();
    while (supply_what_is_missing_from(library)) library = link();
    require_backend(library);

    Binary binary = inspect(library);
    keep_in_memory(binary);
    binary.why_missing = fmt::format("{}Name the source or the library after --", failure_);
    return {binary, {linked_.begin() + 1, linked_.end()}, replaced_};
  }

 private:
  fs::path compile_loop() {
    const fs::path& loop = project_.loop();
    const fs::path text = choose_backend();
    try {
      return compiler_.compile(loop, loop_flags_, text);
    } catch (const BuildFailure& as_c) {
      // Some projects give their .c files to a C++ compiler.
      if (!is_c_source(loop)) throw;
      loop_flags_.emplace_back("-xc++");
      try {
        return compiler_.compile(loop, loop_flags_, text);
      } catch (const BuildFailure&) {
        throw as_c;
      }
    }
  }

  // Returns the file to compile in the loop's place, if that is what it takes.
  fs::path choose_backend() {
    const fs::path& loop = project_.loop();
    if (options_.backend.empty()) {
      loop_flags_ = projects_choice_of_epoll();
      return {};
    }
    loop_flags_ = {"-isystem", installed("include")};
    if (const std::optional<std::string> text = including_backend(options_.backend, loop)) {
      includes_backend_ = true;
      const auto copy = fmt::format("#line 1 \"{}\"\n{}\n", absl::CEscape(loop.native()), *text);
      return compiler_.write(loop.filename(), copy);
    }
    for (const std::string& macro : macros_that_choose(options_.backend, contents_of(loop))) {
      loop_flags_.push_back("-D" + macro);
    }
    return {};
  }

  // Where a Makefile turns epoll on by a macro, so do we.
  [[nodiscard]] Words projects_choice_of_epoll() const {
    if (compiler_.has_command_for(project_.loop())) return {};
    Words flags;
    for (const std::string& macro : macros_that_choose("epoll", contents_of(project_.loop()))) {
      const auto mentions_it = [&](const fs::path& file) {
        return contents_of(file).contains(macro);
      };
      if (std::ranges::any_of(project_.build_files(), mentions_it)) flags.push_back("-D" + macro);
    }
    return flags;
  }

  void require_usual_constants() {
    std::string checks;
    for (const auto& [name, value] : constants) {
      checks += fmt::format("#ifdef {0}\n#if ({0}) != {1}\n#error unusual {0}\n#endif\n#endif\n",
                            name, value);
    }
    const std::string complaints = compiler_.complaints_of(checks, project_.loop(), loop_flags_);
    for (const auto& [name, value] : constants) {
      if (complaints.contains(fmt::format("unusual {}", name))) {
        throw CannotJudge(
            fmt::format("SPEC.md has {} as {}, and it does not. {}", name, value, adapter_advice));
      }
    }
  }

  // A fork may keep its timers, say, in a file of their own.
  void add_the_rest_of_the_loop() {
    const FunctionNames present = functions_linked();
    for (const auto& [function, name] : find_functions(project_.functions_beside_the_loop())) {
      if (!present.contains(function)) add_definition_of(name);
    }
  }

  bool supply_what_is_missing_from(const fs::path& library) {
    const ElfFile file{library};
    const std::size_t before = linked_.size() + stand_ins_.size();
    const Words missing = Dependencies{library, file}.missing;
    for (const std::string& symbol : missing) {
      if (is_fatal_error_handler(symbol) || is_linked(symbol)) continue;
      // Such a variable is not worth compiling the file that it is in, which is often main's.
      if (project_.starts_as_zero(identifier_of(symbol))) {
        stand_ins_ += zero_variable(symbol, file.imports.at(symbol).is_thread_local);
        continue;
      }
      const std::optional<std::string> allocator = allocator_function(symbol, missing);
      if (!allocator || !options_.replaces_allocator) add_definition_of(symbol);
      if (allocator && !is_linked(symbol)) {
        stand_ins_ += *allocator;
        replaced_.push_back(source_name(symbol));
      }
    }
    return linked_.size() + stand_ins_.size() > before;
  }

  // `name` is a symbol, or what the source calls one.
  void add_definition_of(const std::string& name) {
    for (const fs::path& source : candidates_for(name)) {
      const fs::path object = try_to_compile(source);
      if (object.empty() || std::ranges::contains(linked_, source)) continue;
      for (const auto& [symbol, definition] : ElfFile{object}.definitions) {
        if (!definition.is_local && (symbol == name || source_name(symbol) == name)) {
          return add(source, object);
        }
      }
    }
  }

  // Backends that are compiled apart from the loop all define the same names.
  [[nodiscard]] std::vector<fs::path> candidates_for(const std::string& symbol) const {
    std::vector<fs::path> sources = project_.likely_to_define(identifier_of(symbol));
    const auto chosen = std::ranges::find_if(sources, [&](const fs::path& source) {
      return backend_named_in(source.stem().native()) ==
             (options_.backend.empty() ? "epoll" : options_.backend);
    });
    if (chosen != sources.end()) std::rotate(sources.begin(), chosen, chosen + 1);
    return sources;
  }

  fs::path try_to_compile(const fs::path& source) {
    if (objects_.contains(source)) return objects_.at(source);
    if (objects_.size() == most_sources_tried) return {};
    try {
      return objects_[source] = compiler_.compile(source, loop_flags_);
    } catch (const BuildFailure& failure) {
      if (failure_.empty()) {
        failure_ =
            fmt::format("{} might help, but does not compile:{}", shown(source), failure.what());
      }
      return objects_[source] = fs::path{};
    }
  }

  void add(const fs::path& source, const fs::path& object) {
    objects_[source] = object;
    linked_.push_back(source);
    for (const auto& [symbol, definition] : ElfFile{object}.definitions) {
      if (!definition.is_local) symbols_.insert(symbol);
    }
  }

  [[nodiscard]] bool is_linked(const std::string& symbol) const {
    return symbols_.contains(symbol);
  }

  [[nodiscard]] FunctionNames functions_linked() const {
    return find_functions({symbols_.begin(), symbols_.end()});
  }

  // Exports the loop's functions alone, so that the linker drops all that they cannot reach.
  fs::path link() {
    std::string exports;
    for (const auto& [function, symbol] : functions_linked()) exports += symbol + "; ";
    if (exports.empty()) {
      throw CannotJudge(
          "it defines none of the ae functions. Name the source that does, or its folder");
    }
    const auto script =
        compiler_.write("exports", fmt::format("{{ global: {}local: *; }};", exports));
    Words inputs{"-Xlinker", "--version-script=" + script.native()};
    for (const fs::path& source : linked_) inputs.push_back(objects_.at(source));
    if (!stand_ins_.empty())
      inputs.push_back(compiler_.compile(compiler_.write("stand_ins.c", stand_ins_)));
    for (const fs::path binary : users_.binaries) {
      inputs.insert(inputs.end(), {binary, "-Xlinker", "-rpath=" + binary.parent_path().native()});
    }
    return compiler_.link(inputs);
  }

  void require_backend(const fs::path& library) const {
    if (options_.backend.empty() || includes_backend_) return;
    const ElfFile file{library};
    const auto is_called = [&](const Backend& one) {
      return file.imports.contains(std::string{one.call});
    };
    const auto* found = std::ranges::find_if(backends, is_called);
    if (found != backends.end() && found->name == "select" && options_.backend == "poll") ++found;
    if (found == backends.end() || found->name != options_.backend || !is_called(*found)) {
      throw CannotJudge(fmt::format(
          "no file or macro that is named for {0} makes it use {0}. Leave out --backend, and give "
          "the flags that choose it after --",
          options_.backend));
    }
  }

  const Project& project_;
  const BuildOptions& options_;
  UsersFlags users_;
  Compiler compiler_;

  Words loop_flags_;
  bool includes_backend_ = false;
  std::map<fs::path, fs::path> objects_;  // of each source tried; empty if it does not compile
  std::vector<fs::path> linked_;          // the loop first
  std::set<std::string> symbols_;         // that those define
  std::string stand_ins_;                 // in C
  Words replaced_;
  std::string failure_;  // of the first neighbour that does not compile
};

}  // namespace

Built build(const Project& project, const BuildOptions& options) {
  try {
    return Builder{project, options}.build();
  } catch (const BuildFailure& failure) {
    throw CannotJudge(
        fmt::format("it does not compile:{}Give the flags that it needs after --", failure.what()));
  }
}

}  // namespace ae::conformance
