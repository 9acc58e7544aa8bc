#include "conformance/ae/source/compile_commands.hpp"

#include <fmt/format.h>
#include <wordexp.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "conformance/ae/files.hpp"
#include "conformance/ae/source/project.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 6> options_with_a_path{"-I",         "-isystem", "-iquote",
                                                              "-idirafter", "-include", "-imacros"};
constexpr std::array<std::string_view, 2> options_with_a_word{"-D", "-U"};
constexpr std::array<std::string_view, 11> options_alone{
    "-std=",         "-pthread",        "-fwrapv",         "-fno-strict-",
    "-fsigned-char", "-funsigned-char", "-fno-exceptions", "-fno-rtti",
    "-fpermissive",  "-fms-extensions", "-fgnu89-inline"};

Words split_as_a_shell_does(const std::string& command) {
  wordexp_t split{};
  if (wordexp(command.c_str(), &split, WRDE_NOCMD) != 0) return {};
  Words words{split.we_wordv, split.we_wordv + split.we_wordc};
  wordfree(&split);
  return words;
}

// Such an allocator is a project of its own, and no part of the loop. We build on malloc.
bool chooses_an_allocator(const std::string& macro) {
  return std::ranges::any_of(std::array{"JEMALLOC", "TCMALLOC", "MIMALLOC", "MEMKIND"},
                             [&](const char* name) { return macro.contains(name); });
}

Words flags_in(const Words& command, const fs::path& folder) {
  Words flags;
  for (auto word = command.begin(); word != command.end(); ++word) {
    const auto begins_word = [&](std::string_view option) { return word->starts_with(option); };
    const auto value_of = [&](std::string_view option) {
      return *word == option && word + 1 != command.end() ? *++word : word->substr(option.size());
    };
    if (*word == "-include-pch") continue;
    if (const auto* option = std::ranges::find_if(options_with_a_path, begins_word);
        option != options_with_a_path.end()) {
      const std::string name = value_of(*option);
      const bool is_there = fs::exists(folder / name);  // -include also searches
      flags.insert(flags.end(), {std::string{*option}, is_there ? (folder / name).native() : name});
    } else if (option = std::ranges::find_if(options_with_a_word, begins_word);
               option != options_with_a_word.end()) {
      const std::string value = value_of(*option);
      if (!chooses_an_allocator(value)) flags.push_back(std::string{*option} + value);
    } else if (std::ranges::any_of(options_alone, begins_word)) {
      flags.push_back(*word);
    }
  }
  return flags;
}

}  // namespace

FlagsOfSources read_compile_commands(const fs::path& file) {
  try {
    FlagsOfSources flags;
    for (const auto& entry : nlohmann::json::parse(contents_of(file))) {
      const fs::path folder = file.parent_path() / entry.at("directory").get<std::string>();
      const Words command = entry.contains("arguments")
                                ? entry.at("arguments").get<Words>()
                                : split_as_a_shell_does(entry.at("command").get<std::string>());
      flags.try_emplace(fs::weakly_canonical(folder / entry.at("file").get<std::string>()),
                        flags_in(command, folder));
    }
    return flags;
  } catch (const nlohmann::json::exception& mistake) {
    throw properties::CannotJudge(fmt::format("{} is damaged: {}. Write it again, or remove it",
                                              shown(file), mistake.what()));
  }
}

}  // namespace ae::conformance
