// resp/SPEC.md against the judge's table of clauses.
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "conformance/resp/judge.hpp"
#include "tests/support/programs.hpp"

namespace ae::test {
namespace {

using namespace conformance;

TEST(Specification, StatesEveryClauseAsTheJudgeReportsIt) {
  const std::string text =
      absl::StrReplaceAll(contents_of(source_folder / "resp/SPEC.md"), {{"\n", " "}});
  std::size_t headings = 0;
  for (auto at = text.find(" ### "); at != std::string::npos; at = text.find(" ### ", at + 1))
    ++headings;
  EXPECT_EQ(headings, resp_clauses.size());
  for (const auto& [id, level, title] : resp_clauses) {
    const std::string start = "### " + std::string{id} + "  **" + std::string{name(level)} + ". " +
                              std::string{title} + ".**";
    const std::size_t at = text.find(start);
    ASSERT_NE(at, std::string::npos) << start;
    const std::string clause = text.substr(at, text.find(" ##", at) - at);
    EXPECT_EQ(clause.contains("*Source:*"), level == Level::must) << id;
  }
}

}  // namespace
}  // namespace ae::test
