// SPEC.md, as the checker reads it.
#include <gtest/gtest.h>

#include <string>
#include <type_traits>

#include "properties/checker/clause.hpp"

namespace ae::properties {
namespace {

// A check with no clause does not compile.
template <const char* const& id>
concept NamesAClause =
    requires { typename std::integral_constant<std::size_t, Clause{id}.index()>; };
constexpr const char* present = "TIME-7";
constexpr const char* absent = "TIME-700";
static_assert(NamesAClause<present> && !NamesAClause<absent>);

TEST(Spec, EveryClauseHasItsOwnIdALevelAReasonAndVersions) {
  for (const Clause clause : all_clauses) {
    SCOPED_TRACE(clause.id());
    EXPECT_TRUE(Clause::find(clause.id()) == clause);
    EXPECT_TRUE(clause.text().starts_with("**" + std::string{name(clause.level())} + ". "));
    EXPECT_EQ(clause.title().find('\n'), std::string_view::npos);
    EXPECT_NE(clause.text().find("*Why:*"), std::string_view::npos);
    EXPECT_NE(clause.text().find("*Redis:*"), std::string_view::npos);
  }
}

}  // namespace
}  // namespace ae::properties
