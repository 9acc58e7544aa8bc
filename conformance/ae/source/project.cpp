#include "conformance/ae/source/project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "conformance/ae/command.hpp"
#include "conformance/ae/files.hpp"
#include "conformance/ae/inspection/function_names.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;
using properties::CannotJudge;

constexpr std::size_t most_files = 200'000;
constexpr std::uintmax_t largest_source = 16U << 20U;

bool is_one_of(const fs::path& name, std::initializer_list<const char*> names) {
  return std::ranges::contains(names, name.native());
}

std::ptrdiff_t depth_of(const fs::path& path) { return std::distance(path.begin(), path.end()); }

// How many folders up from `from` one must go, to come down to `file`.
std::ptrdiff_t steps_up(const fs::path& from, const fs::path& file) {
  return std::distance(std::ranges::mismatch(from, file).in1, from.end());
}

// The checkout that holds a file; or, in an unpacked archive, the nearest folder with a README.
fs::path root_above(const fs::path& file) {
  for (const std::vector<const char*>& signs : std::vector<std::vector<const char*>>{
           {".git"}, {"README.md", "README", "LICENSE", "COPYING"}}) {
    for (fs::path folder = file.parent_path(); folder.has_relative_path();
         folder = folder.parent_path()) {
      std::error_code unreadable;
      for (const char* sign : signs) {
        if (fs::exists(folder / sign, unreadable)) return folder;
      }
    }
  }
  return file.parent_path();
}

}  // namespace

bool is_c_source(const fs::path& file) { return file.extension() == ".c"; }

bool is_source(const fs::path& file) {
  return is_one_of(file.extension(), {".c", ".cc", ".cpp", ".cxx", ".c++", ".C"});
}

bool is_header(const fs::path& file) { return is_one_of(file.extension(), {".h", ".hh", ".hpp"}); }

std::string shown(const fs::path& path) {
  const fs::path relative = path.lexically_normal().lexically_proximate(fs::current_path());
  return relative.native().size() < path.native().size() ? relative : path;
}

Project::Project(const Path& named) {
  const Path path = fs::canonical(named);
  if (fs::is_directory(path)) {
    read(path);
    find_loop();
  } else {
    read(root_above(path));
    loop_ = path;
  }
  const Path home = loop_.parent_path();
  std::ranges::sort(files_, {}, [&](const File& file) {
    return std::tuple{steps_up(home, file.path), depth_of(file.path),
                      std::string_view{file.path.native()}};
  });
}

void Project::read(const Path& root) {
  const auto options = fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator at{root, options}, end; at != end; ++at) {
    std::error_code unreadable;
    if (at->path().filename().native().starts_with('.')) {
      at.disable_recursion_pending();
    } else if (at->is_regular_file(unreadable) && at->file_size(unreadable) <= largest_source) {
      files_.push_back({at->path(), {}});
    }
    if (files_.size() > most_files) {
      throw CannotJudge(fmt::format("{} holds more than {} files. Name the loop's own folder",
                                    shown(root), most_files));
    }
  }
  for (File& file : files_) {
    if (is_source(file.path)) file.definitions = definitions_in(contents_of(file.path));
  }
}

void Project::find_loop() {
  // A link to a loop is no second loop.
  std::set<Path> found;
  for (const File& file : files_) {
    const FunctionNames functions = find_functions(file.functions());
    if (functions.contains(Function::process) && functions.contains(Function::watch)) {
      found.insert(fs::canonical(file.path));
    }
  }
  if (found.empty()) {
    throw CannotJudge(fmt::format(
        "no C or C++ source in it defines aeProcessEvents and aeCreateFileEvent, under those names "
        "or like ones. Is the loop in another language, or of another shape? {}",
        adapter_advice));
  }
  other_loops_.assign(found.begin(), found.end());
  std::ranges::sort(other_loops_, {},
                    [](const Path& loop) { return std::pair{depth_of(loop), loop}; });
  loop_ = other_loops_.front();
  other_loops_.erase(other_loops_.begin());
  if (!other_loops_.empty() && depth_of(other_loops_.front()) == depth_of(loop_)) {
    throw CannotJudge(fmt::format("it holds several loops, such as {} and {}. Name one",
                                  shown(loop_), shown(other_loops_.front())));
  }
}

std::vector<fs::path> Project::files_ending_in(const Path& tail) const {
  std::vector<Path> found;
  for (const File& file : files_) {
    if (file.path.native().ends_with("/" + tail.native())) found.push_back(file.path);
  }
  return found;
}

std::vector<fs::path> Project::build_files() const {
  std::vector<Path> found;
  for (const File& file : files_) {
    const bool builds =
        is_one_of(file.path.stem(), {"Makefile", "makefile", "GNUmakefile", "CMakeLists",
                                     "configure", "meson", "BUILD"}) ||
        is_one_of(file.path.extension(), {".mk", ".cmake"});
    if (builds && steps_up(file.path.parent_path(), loop_) == 0) found.push_back(file.path);
  }
  return found;
}

std::vector<fs::path> Project::likely_to_define(const std::string& name) const {
  std::vector<Path> found;
  for (const File& file : files_) {
    if (file.find(name) != nullptr) found.push_back(file.path);
  }
  if (!found.empty()) return found;

  // A macro may rename or write the definition. Then a header speaks of it, and has a source.
  std::set<Path> stems;
  for (const File& file : files_) {
    if (!is_header(file.path)) continue;
    if (std::ranges::contains(words_in(contents_of(file.path)), name)) {
      stems.insert(file.path.stem());
    }
  }
  for (const File& file : files_) {
    if (is_source(file.path) && stems.contains(file.path.stem())) found.push_back(file.path);
  }
  return found;
}

bool Project::starts_as_zero(const std::string& name) const {
  for (const File& file : files_) {
    if (const Definition* definition = file.find(name)) {
      return definition->kind == Definition::Kind::zero_variable ||
             (definition->kind == Definition::Kind::plain_variable && is_c_source(file.path));
    }
  }
  return false;
}

std::vector<std::string> Project::functions_beside_the_loop() const {
  std::vector<std::string> names;
  for (const File& file : files_) {
    if (file.path.parent_path() != loop_.parent_path()) break;
    std::ranges::move(file.functions(), std::back_inserter(names));
  }
  return names;
}

const Definition* Project::File::find(const std::string& name) const {
  const auto found = std::ranges::find(definitions, name, &Definition::name);
  return found == definitions.end() ? nullptr : &*found;
}

std::vector<std::string> Project::File::functions() const {
  std::vector<std::string> names;
  for (const Definition& definition : definitions) {
    if (definition.kind == Definition::Kind::function) names.push_back(definition.name);
  }
  return names;
}

}  // namespace ae::conformance
