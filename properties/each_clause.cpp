// A property for every clause of SPEC.md, on every poller over the simulated kernel, and on epoll,
// poll and select over the real one. AE_POLLER=kqueue, or any other start of a name, picks among
// them.
//
// RapidCheck supplies the seeds, and RC_PARAMS sets them: RC_PARAMS="seed=7 max_success=100000".
// Shrinking is ours, because it knows what a scenario is and holds the failure fixed.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>

#include "properties/scenario/scenario_text.hpp"
#include "properties/search/campaign.hpp"
#include "properties/search/generator.hpp"
#include "properties/subjects/probe.hpp"
#include "properties/subjects/real_world.hpp"
#include "properties/subjects/reference.hpp"

namespace ae::properties {
namespace {

struct Probed {
  std::string name;
  std::unique_ptr<Subject> subject;
  Dialect dialect;
};

const std::vector<Probed>& subjects() {
  static const std::vector<Probed> all = [] {
    std::vector<Probed> made;
    for (const auto& configurations : {reference_configurations(), real_configurations()}) {
      for (const Configuration& configuration : configurations) {
        auto subject = configuration.make();
        const Dialect dialect = probe(*subject);
        made.push_back({configuration.name, std::move(subject), dialect});
      }
    }
    return made;
  }();
  return all;
}

bool is_chosen(const Probed& probed) {
  const char* chosen = std::getenv("AE_POLLER");
  return chosen == nullptr || probed.name.starts_with(chosen);
}

// Aims scenarios at `aim`. None may break any clause, and each of `reached` has to arise.
void expect_property(const Probed& probed, Clause aim, const std::vector<Clause>& reached) {
  setenv("RC_PARAMS", "seed=1 max_success=150", /*replace=*/0);
  Campaign campaign{*probed.subject, probed.dialect};
  const auto result = rc::detail::checkTestable([&] {
    Choices choices{*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()))};
    campaign.judge(generate(choices, aim));
    return campaign.findings().failures.empty();
  });
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>());
  for (const auto& [clause, failure] : campaign.findings().failures) {
    ADD_FAILURE() << probed.name << " breaks " << clause.id() << ": " << failure.violation.message
                  << "\n\n"
                  << text(failure.scenario);
  }
  for (const Clause clause : reached) {
    EXPECT_GT(campaign.findings().reach[clause], 0U)
        << probed.name << " never reached " << clause.id();
  }
}

void expect_property(Clause aim, std::vector<Clause> also_reached = {}) {
  ASSERT_TRUE(std::ranges::any_of(subjects(), is_chosen))
      << "AE_POLLER names no poller; try epoll, kqueue, evport, poll, select, sim or real";
  also_reached.push_back(aim);
  int applied = 0;
  for (const Probed& probed : subjects()) {
    if (unmet_need(aim, probed.dialect)) continue;
    if (is_chosen(probed)) expect_property(probed, aim, also_reached);
    ++applied;
  }
  EXPECT_GT(applied, 0) << "no configuration has what " << aim.id() << " needs";
}

TEST(Property, ReadComesBeforeWriteUnlessTheBarrierInvertsThem) {
  expect_property("DISP-4", {"DISP-3", "FILE-7"});
}

TEST(Property, NoDoubleCallbackWhenBothDirectionsShareAHandler) {
  expect_property("DISP-5", {"DISP-7"});
}

TEST(Property, LazyDeletion) {
  expect_property("TIME-10", {"TIME-11", "FINAL-2", "FINAL-3", "SLEEP-5", "SLEEP-6"});
}

TEST(Property, PeriodicRescheduling) { expect_property("TIME-8", {"TIME-6", "SLEEP-2"}); }

TEST(Property, SkewReset) { expect_property("CLOCK-2", {"CLOCK-3", "CLOCK-4"}); }

// A clause with no check is never reached, and so fails here.
class EachClause : public testing::TestWithParam<Clause> {};

TEST_P(EachClause, IsReachedAndHolds) { expect_property(GetParam()); }

INSTANTIATE_TEST_SUITE_P(Spec, EachClause, testing::ValuesIn(all_clauses), [](const auto& test) {
  std::string name{test.param.id()};
  std::ranges::replace(name, '-', '_');
  return name;
});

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
