// The docs' code is code that the build compiles, and their links lead somewhere.
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <set>

#include "tests/support/programs.hpp"

namespace ae::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> pages() {
  std::vector<fs::path> found{source_folder / "README.md"};
  for (const auto& entry : fs::directory_iterator{source_folder / "docs"}) {
    if (entry.path().extension() == ".md") found.push_back(entry.path());
  }
  return found;
}

std::string without_indentation(const std::string& code) {
  std::string flat;
  for (const absl::string_view line : absl::StrSplit(code, '\n', absl::SkipWhitespace())) {
    flat += std::string{absl::StripAsciiWhitespace(line)} + "\n";
  }
  return flat;
}

// The text from each `open` to the next `close`.
std::vector<std::string> each_between(const std::string& text, const std::string& open,
                                      const std::string& close) {
  std::vector<std::string> found;
  for (auto at = text.find(open); at != std::string::npos; at = text.find(open, at + 1)) {
    const auto begin = at + open.size();
    found.push_back(text.substr(begin, text.find(close, begin) - begin));
  }
  return found;
}

// Those that GitHub makes of a page's headings.
std::set<std::string> anchors_of(const fs::path& page) {
  std::set<std::string> anchors;
  for (const std::string& heading : each_between(contents_of(page), "# ", "\n")) {
    std::string anchor;
    for (const char c : absl::AsciiStrToLower(heading)) {
      if (c == ' ' || c == '-') anchor += '-';
      if (absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '_') anchor += c;
    }
    anchors.insert(anchor);
  }
  return anchors;
}

TEST(Docs, CodeIsAnExcerptOfTheSourceNamedAboveIt) {
  std::size_t checked = 0;
  for (const fs::path& page : pages()) {
    const std::string text = contents_of(page);
    std::size_t unchecked =
        each_between(text, "```cpp\n", "```").size() + each_between(text, "```c\n", "```").size();
    for (const std::string& block : each_between(text, "<!-- from ", "\n```\n")) {
      const std::string source = block.substr(0, block.find(" -->"));
      const std::string fenced = block.substr(block.find("```"));
      const std::string code = without_indentation(fenced.substr(fenced.find('\n')));
      EXPECT_NE(without_indentation(contents_of(source_folder / source)).find(code),
                std::string::npos)
          << page << " quotes what " << source << " does not say:\n"
          << code;
      if (fenced.starts_with("```cpp\n") || fenced.starts_with("```c\n")) --unchecked;
      ++checked;
    }
    EXPECT_EQ(unchecked, 0U) << page << " has code with no <!-- from FILE --> above it";
  }
  EXPECT_GT(checked, 0U);
}

TEST(Docs, LinksLeadToFilesAndTheReadmeListsEveryPage) {
  const std::string readme = contents_of(source_folder / "README.md");
  for (const fs::path& page : pages()) {
    for (const std::string& link : each_between(contents_of(page), "](", ")")) {
      // A URL, or the parameters of a lambda.
      if (link.empty() || link.find_first_of(": &,\n") != std::string::npos) continue;
      const std::pair<std::string, std::string> parts = absl::StrSplit(link, '#');
      const auto& [file, anchor] = parts;
      const fs::path target = file.empty() ? page : page.parent_path() / file;
      EXPECT_TRUE(exists(target) && (anchor.empty() || anchors_of(target).contains(anchor)))
          << page << ": " << link;
    }
    if (page.filename() == "README.md") continue;
    EXPECT_NE(readme.find("(docs/" + page.filename().string() + ")"), std::string::npos) << page;
  }
}

}  // namespace
}  // namespace ae::test
