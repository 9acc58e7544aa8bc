// The rules of docs/architecture.md that a compiler does not enforce.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "tests/support/programs.hpp"

namespace ae::test {
namespace {

namespace fs = std::filesystem;
using Prefixes = std::vector<std::string>;

// Calls `visit` with the relative path and each line of every source file under `folder`.
void each_line(const std::string& folder, const auto& visit) {
  int files = 0;
  for (const auto& entry : fs::recursive_directory_iterator{source_folder / folder}) {
    const fs::path type = entry.path().extension();
    if (type != ".cpp" && type != ".hpp" && type != ".h" && type != ".c") continue;
    std::istringstream lines{contents_of(entry.path())};
    const std::string name = entry.path().lexically_relative(source_folder);
    for (std::string line; std::getline(lines, line);) visit(name, line.substr(0, line.find("//")));
    ++files;
  }
  EXPECT_GT(files, 0) << folder;
}

// The name in `#include "name"` or, with "<>", in `#include <name>`; or nothing.
std::string included(const std::string& line, std::string_view marks) {
  const std::string opening = std::string{"#include "} + marks.front();
  if (!line.starts_with(opening)) return {};
  return line.substr(opening.size(), line.rfind(marks.back()) - opening.size());
}

bool starts_with_any(const std::string& name, const Prefixes& prefixes) {
  return std::ranges::any_of(prefixes, [&](const std::string& p) { return name.starts_with(p); });
}

TEST(Layout, EachFolderIncludesOnlyThoseBeneathIt) {
  const std::map<std::string, Prefixes> allowed{
      {"ae", {"ae/"}},
      {"real_pollers", {"ae/", "real_pollers/"}},
      {"sim_poller",
       {"ae/", "sim_poller/", "real_pollers/epoll.hpp", "real_pollers/real_system.hpp"}},
      {"c_api", {"ae/", "real_pollers/", "c_api/", "monotonic.h"}},  // the last is Redis's own
      {"resp", {"ae/", "resp/"}},
      {"properties", {"ae/", "sim_poller/", "real_pollers/", "properties/"}},
      {"conformance", {"real_pollers/", "properties/", "sim_poller/", "resp/", "conformance/"}},
      {"fuzz/kit", {"fuzz/", "sim_poller/choices.hpp", "sim_poller/random.hpp"}},
  };
  for (const auto& [folder, prefixes] : allowed) {
    each_line(folder, [&](const std::string& file, const std::string& line) {
      const std::string header = included(line, "\"\"");
      if (file == "resp/server/main.cpp" && header.starts_with("real_pollers/")) return;
      EXPECT_TRUE(header.empty() || starts_with_any(header, prefixes)) << file << ": " << line;
    });
  }
}

// Adds `file`, all that it includes however indirectly, and the source file beside each header.
void add_with_dependencies(const fs::path& file, std::set<std::string>& found) {
  if (!fs::exists(source_folder / file) || !found.insert(file).second) return;
  add_with_dependencies(fs::path{file}.replace_extension(".cpp"), found);
  std::istringstream lines{contents_of(source_folder / file)};
  for (std::string line; std::getline(lines, line);) {
    for (const char* marks : {"\"\"", "<>"}) {
      const std::string header = included(line, marks);
      if (!header.empty()) add_with_dependencies(header, found);
    }
  }
}

// A mistake that the checker shared with the loop or the kernel would pass its own test.
TEST(Layout, TheCheckerSharesNoCodeWithWhatItChecks) {
  std::set<std::string> used;
  each_line("properties/checker", [&](const std::string& file, const std::string&) {
    add_with_dependencies(file, used);
  });
  EXPECT_TRUE(used.contains("sim_poller/text/quoting.cpp"));  // which is several steps away
  for (const std::string& file : used) {
    EXPECT_TRUE(starts_with_any(file, {"properties/checker/", "properties/scenario/",
                                       "properties/subjects/dialect.", "sim_poller/text/"}))
        << "the checker depends on " << file;
  }
}

// They are a second opinion on it.
TEST(Layout, OnlyTheEachClauseSuiteUsesTheChecker) {
  for (const auto& entry : fs::directory_iterator{source_folder / "properties"}) {
    if (entry.path().extension() != ".cpp") continue;
    std::set<std::string> used;
    add_with_dependencies(entry.path().lexically_relative(source_folder), used);
    EXPECT_EQ(used.contains("properties/checker/checker.hpp"),
              entry.path().filename() == "each_clause.cpp")
        << entry.path();
  }
}

// The parts of the simulator that stand between it and real programs or real stacks.
bool faces_the_machine(const std::string& file) {
  return starts_with_any(file,
                         {"sim_poller/libc/", "sim_poller/spawn/", "sim_poller/runner/fiber.cpp"});
}

TEST(Layout, TheLoopAndTheSimulatorNeedOnlyTheStandardLibrary) {
  for (const char* folder : {"ae", "sim_poller"}) {
    each_line(folder, [](const std::string& file, const std::string& line) {
      if (faces_the_machine(file)) return;
      EXPECT_EQ(included(line, "<>").find_first_of("./"), std::string::npos)
          << file << ": " << line;
    });
  }
}

TEST(Layout, TheSimulatorHasNoSourceOfVariation) {
  each_line("sim_poller", [](const std::string& file, const std::string& line) {
    if (faces_the_machine(file)) return;
    for (const char* banned :
         {"_clock::now", "<ctime>", "<random>", "_distribution", "std::shuffle", "rand(",
          "unordered_", "thread_local", "<thread>", "static inline"}) {
      EXPECT_EQ(line.find(banned), std::string::npos) << file << ": " << line;
    }
  });
}

}  // namespace
}  // namespace ae::test
