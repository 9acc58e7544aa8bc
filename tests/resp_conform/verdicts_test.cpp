// The judge against servers of our own, each with one planted quirk. Several re-enact a bug or a
// trait of a public server.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "conformance/resp/cases/built_in.hpp"
#include "conformance/resp/cases/case_file.hpp"
#include "conformance/resp/judge.hpp"
#include "tests/resp_conform/quirks.hpp"
#include "tests/resp_conform/toy_server.hpp"
#include "tests/support/programs.hpp"

namespace ae::test {
namespace {

using namespace conformance;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

RespPlan plan_for(std::set<Rule> wanted = {}, std::uint64_t streams = 12) {
  RespPlan plan;
  plan.streams = streams;
  plan.wanted = std::move(wanted);
  if (!plan.wanted.empty()) return plan;
  for (std::size_t i = 0; i < resp_clauses.size(); ++i) plan.wanted.insert(static_cast<Rule>(i));
  return plan;
}

const std::vector<Case>& built_in() {
  static const std::vector<Case> all = built_in_cases({});
  return all;
}

// The small built-in cases that aim at `rule`, or its first if that is large. And one for each
// other clause, to show that it is not dragged in.
RespPlan quick_plan(Rule rule) {
  RespPlan plan = plan_for();
  plan.own_cases.emplace();
  std::set<Rule> aims;
  for (const Case& one : built_in()) {
    const bool is_large = one.requests.size() > 100 || one.expected.bytes.size() > 500 ||
                          one.requests.front().bytes.size() > 500;
    const bool is_first = !aims.contains(one.aim);
    if (one.aim == rule ? !is_large || is_first : !is_large && is_first) {
      plan.own_cases->push_back(one);
      aims.insert(one.aim);
    }
  }
  return plan;
}

const Row& row(const Report& report, Rule rule) {
  return report.rows.at(static_cast<std::size_t>(rule));
}

Words findings(const Report& report) {
  Words ids;
  for (const Row& row : report.rows) {
    if (row.outcome == Outcome::broken && row.follows_from.empty()) ids.push_back(row.id);
  }
  return ids;
}

std::string text(const Report& report) { return as_text(report, Detail::findings); }

TEST(Verdicts, EachQuirkBreaksItsClauseAloneAndItsCaseReplays) {
  auto all = quirks_of_the_wire();
  all.merge(quirks_of_commands());
  for (const auto& [rule, quirks] : all) {
    const std::string id{clause_of(rule).id};
    ToyServer server{quirks};
    // These two clauses are tested by cases that aim at others.
    RespPlan plan = quick_plan(rule == Rule::split_malformed ? Rule::malformed
                               : rule == Rule::misuse        ? Rule::wrong_arguments
                                                             : rule);
    const Report report = judge_server(server, plan);
    EXPECT_EQ(findings(report), Words{id}) << text(report);
    if (row(report, rule).reproducer.empty()) continue;

    plan.own_cases = parse_cases(row(report, rule).reproducer);
    EXPECT_EQ(findings(judge_server(server, plan)), Words{id}) << text(report);
    ToyServer right;
    EXPECT_THAT(findings(judge_server(right, plan)), IsEmpty()) << text(report);
  }
}

TEST(Verdicts, ARefusalForSizeIsOnlyAShouldAndShrinksToTheLimit) {
  ToyServer server{replying([](Peer&, const Words& words) -> std::optional<std::string> {
    return words.back().size() > 3000 ? std::optional{"-ERR too large\r\n"} : std::nullopt;
  })};
  const Report report = judge_server(server, quick_plan(Rule::large));
  EXPECT_EQ(findings(report), Words{"SIZE-2"});
  EXPECT_THAT(row(report, Rule::limits).reproducer, HasSubstr("$3001"));
}

TEST(Verdicts, ASlowReaderThatLosesRepliesBreaksItsClause) {
  // Only a client that does not read lets so much pile up: others are served as they send.
  Quirks quirks;
  quirks.after_read = [](Peer& peer) {
    peer.output.resize(std::min<std::size_t>(peer.output.size(), 1 << 20));
  };
  ToyServer server{quirks};
  server.takes_at_most = 32'768;
  EXPECT_EQ(findings(judge_server(server, quick_plan(Rule::slow_reader))), Words{"CONN-2"});
}

TEST(Verdicts, CountsShrinkToTheFirstThatFails) {
  ToyServer server{replying([](Peer& peer, const Words& words) -> std::optional<std::string> {
    if (words.size() > 200) return peer.hang_up();
    return peer.requests_in_this_read > 300 ? std::optional{""} : std::nullopt;
  })};
  RespPlan plan = plan_for();
  plan.own_cases.emplace();
  for (const Case& one : built_in()) {
    if (one.name == "pipeline-of-1023" || one.name == "request-of-255-words") {
      plan.own_cases->push_back(one);
    }
  }
  const Report report = judge_server(server, plan);
  ASSERT_EQ(findings(report), (Words{"WIRE-1", "SIZE-1"}));
  EXPECT_EQ(parse_cases(row(report, Rule::multibulk).reproducer).front().requests.size(), 301U);
  EXPECT_THAT(row(report, Rule::large).reproducer, HasSubstr("*201"));
  for (const Row& each : report.rows) EXPECT_LT(each.reproducer.size(), 800U);
}

TEST(Verdicts, WhatTheProtocolAllowsBreaksNothing) {
  Quirks quirks = misreading("$04", "$4");
  quirks.reply = [](Peer& peer, const Words& words) {
    std::string reply = peer.right_reply(words);
    if (is(words, "TTL") && reply == ":5000\r\n") return std::string{":4999\r\n"};
    if (reply == "_\r\n") return "|1\r\n+hits\r\n*1\r\n:0\r\n" + reply;
    return reply == ":1\r\n" ? ":+01\r\n" : reply;
  };
  quirks.after_read = [](Peer& peer) {
    if (peer.reader.unfinished() == "*1\r\nnope") peer.output = "-ERR no\r\n" + peer.hang_up();
  };
  ToyServer server{quirks};
  for (const Rule rule : {Rule::early_refusal, Rule::leading_zeros, Rule::expiry, Rule::resp3}) {
    const Report report = judge_server(server, quick_plan(rule));
    EXPECT_THAT(findings(report), IsEmpty()) << text(report);
    if (clause_of(rule).level != Level::may) continue;
    EXPECT_EQ(row(report, rule).outcome, Outcome::allowed);
    EXPECT_THAT(row(report, rule).detail, HasSubstr("it sends"));
  }
}

TEST(Verdicts, AFailureThatNeedsAnEarlierCaseIsReportedWithIt) {
  ToyServer server{{.reply = [is_spoiled = false](Peer& peer, const Words& words) mutable {
    if (words.back() == "spoil") is_spoiled = true;
    const bool goes_wrong = words.back() == "suffer" && std::exchange(is_spoiled, false);
    return goes_wrong ? "+wrong\r\n" : peer.right_reply(words);
  }}};
  const auto echo = [](const std::string& word) {
    return as_line(modelled({word, {multibulk({"ECHO", word})}}));
  };
  RespPlan plan = plan_for();
  plan.own_cases = parse_cases(echo("first") + echo("spoil") + echo("third") + echo("suffer"));
  const Report report = judge_server(server, plan);
  ASSERT_EQ(findings(report), Words{"WIRE-1"});
  EXPECT_EQ(row(report, Rule::multibulk).reproducer, echo("spoil") + echo("suffer"));
}

TEST(Verdicts, ADeathThatDoesNotRepeatIsStillReported) {
  ToyServer server{{.after_read = [](Peer& peer) {
    if (peer.server.connections >= 80 && peer.server.deaths == 0) die(peer);
  }}};
  const Report report = judge_server(server, quick_plan(Rule::commands));
  EXPECT_EQ(findings(report), Words{"ALIVE-1"});
  EXPECT_THAT(text(report), HasSubstr("it crashes, though not every time"));
}

TEST(PublicBugs, ALargeValueThatIsCutJustBeforeTheNextWord) {
  ToyServer server{{.after_read = [](Peer& peer) {
    peer.deaf =
        peer.reader.unfinished().size() > 65'536 && peer.reader.unfinished_element().empty();
  }}};
  RespPlan plan = plan_for();
  plan.own_cases.emplace();
  for (const Case& one : built_in()) {
    if (one.name.starts_with("word-of-70000")) plan.own_cases->push_back(one);
  }
  const Report report = judge_server(server, plan);
  ASSERT_EQ(findings(report), Words{"SPLIT-1"}) << text(report);
  const Case least = parse_cases(row(report, Rule::split).reproducer).front();
  ASSERT_EQ(least.cuts().size(), 1U);
  EXPECT_EQ(least.cuts().front(), 65'537U);
  EXPECT_EQ(least.bytes().at(65'537), '$');
  EXPECT_LT(row(report, Rule::split).reproducer.size(), 400U);
}

TEST(PublicBugs, AKeyOfOneParticularLength) {
  ToyServer server{replying([](Peer& peer, const Words& words) -> std::optional<std::string> {
    if (is(words, "GET") && words.back().size() == 489) return peer.hang_up();
    return std::nullopt;
  })};
  RespPlan plan = plan_for({Rule::large});
  plan.wire_only = true;
  const Report report = judge_server(server, plan);
  EXPECT_EQ(findings(report), Words{"SIZE-1"});
  EXPECT_THAT(row(report, Rule::large).reproducer, HasSubstr("GET\\r\\n$489"));
}

TEST(PublicBugs, MgetWithNoKeyEndsTheServer) {
  ToyServer server{on_reading("*1\r\n$4\r\nMGET", die)};
  server.can_restart = false;
  const Report report = judge_server(server, quick_plan(Rule::wrong_arguments));
  EXPECT_EQ(findings(report), Words{"ALIVE-1"});
  EXPECT_EQ(row(report, Rule::wrong_arguments).follows_from, "ALIVE-1");
  EXPECT_EQ(exit_status(report), ExitStatus::does_not_conform);
}

TEST(PublicBugs, TheLargestLengthEndsTheServerWhichIsStartedAgain) {
  ToyServer server{on_reading("$9223372036854775807\r\n", die)};
  RespPlan plan = quick_plan(Rule::declared_size);
  plan.disposable = true;
  const Report report = judge_server(server, plan);
  EXPECT_EQ(findings(report), Words{"ALIVE-1"});
  EXPECT_EQ(row(report, Rule::declared_size).follows_from, "ALIVE-1");
  EXPECT_THAT(row(report, Rule::alive).reproducer, HasSubstr("$9223372036854775807"));
  EXPECT_THAT(report.stopped_because, IsEmpty());
}

TEST(PublicBugs, AnEmptyRequestEndsAServerThatDoesNotComeBack) {
  const auto judge = [](const RespPlan& plan, int deaths) {
    ToyServer server{on_reading("*0\r\n", die)};
    server.can_restart = false;
    Report report = judge_server(server, plan);
    EXPECT_EQ(server.deaths, deaths) << text(report);
    return report;
  };
  RespPlan plan = plan_for();
  Report report = judge(plan, 1);
  EXPECT_EQ(findings(report), Words{"ALIVE-1"});
  for (std::size_t i = 0; i < resp_clauses.size(); ++i) {
    const auto rule = static_cast<Rule>(i);
    if (is_hostile(rule) || rule == Rule::split_malformed || rule == Rule::alive) continue;
    EXPECT_EQ(row(report, rule).outcome, Outcome::passed) << row(report, rule).id;
  }
  EXPECT_THAT(as_known_failures(report), testing::AllOf(HasSubstr("ALIVE-1"), HasSubstr("WIRE-4")));
  for (Row& each : report.rows) each.known = true;
  EXPECT_EQ(exit_status(report), ExitStatus::could_not_judge) << "it stopped short";

  plan = plan_for({Rule::empty, Rule::malformed});
  plan.known = {Rule::alive, Rule::empty};
  report = judge(plan, 0);
  EXPECT_EQ(row(report, Rule::empty).outcome, Outcome::left_out);
  EXPECT_EQ(row(report, Rule::malformed).outcome, Outcome::passed);
  plan.known = {Rule::alive};
  judge(plan, 0);
  EXPECT_EQ(row(judge(plan_for({Rule::streams}, 40), 0), Rule::streams).outcome, Outcome::passed);
}

TEST(PublicBugs, AnOverflowInAnExpiryIsNotBlamedOnTheWire) {
  ToyServer server{replying([](Peer& peer, const Words& words) -> std::optional<std::string> {
    if (!is(words, "SET") || words.size() < 5 || !words[4].starts_with("92233720368547758"))
      return std::nullopt;
    return peer.right_reply({"SET", words[1], words[2]});
  })};
  const Report report = judge_server(server, quick_plan(Rule::commands));
  EXPECT_EQ(findings(report), Words{"CMD-5"});
  EXPECT_THAT(text(report), HasSubstr("report-redis-15626"));
}

TEST(KeepingGoing, OneDifferenceInAStreamHidesNoOther) {
  ToyServer server{replying([](Peer& peer, const Words& words) -> std::optional<std::string> {
    const std::string reply = peer.right_reply(words);
    const bool is_wrong = (is(words, "DECRBY") || is(words, "APPEND")) && reply.starts_with(':');
    return is_wrong ? ":-7777\r\n" : reply;
  })};
  const Report report = judge_server(server, plan_for({Rule::streams}, 100));
  EXPECT_EQ(findings(report), Words{"CMD-4"});
  const Row& streams = row(report, Rule::streams);
  EXPECT_GT(streams.reach, 90U);
  const Case least = parse_cases(streams.reproducer).front();
  ASSERT_EQ(least.requests.size(), 1U);
  EXPECT_LT(least.bytes().size(), 100U);
  EXPECT_THAT(streams.detail,
              HasSubstr(least.requests[0].command() == "APPEND" ? "on DECRBY" : "on APPEND"));
  EXPECT_THAT(text(report), HasSubstr("only in part, where a difference"));
}

TEST(KeepingGoing, AWrongAnswerToALargeValueIsTheCommandsAndShrinks) {
  ToyServer server{replying([](Peer&, const Words& words) -> std::optional<std::string> {
    return is(words, "APPEND") && words.back().size() > 100 ? std::optional{":1\r\n"}
                                                            : std::nullopt;
  })};
  RespPlan plan = plan_for();
  plan.own_cases = {modelled({"append", {multibulk({"APPEND", "k", filler(70'000)})}})};
  const Report report = judge_server(server, plan);
  EXPECT_EQ(findings(report), Words{"CMD-1"});
  EXPECT_THAT(row(report, Rule::commands).reproducer, HasSubstr("$101"));
}

TEST(KeepingGoing, ANodeOfAClusterWithOneDatabaseConforms) {
  const auto tag_of = [](const std::string& key) { return key.substr(0, key.find('}')); };
  for (const bool disposable : {false, true}) {
    ToyServer server{replying([&](Peer&, const Words& words) -> std::optional<std::string> {
      if (is(words, "SELECT") && words.back() != "0") return "-ERR not in cluster mode\r\n";
      if (words.size() > 1 && words[1].starts_with("{rc00}")) return "-MOVED 1 127.0.0.1:1\r\n";
      if (is(words, "MGET") && words.size() > 2 && tag_of(words[1]) != tag_of(words[2])) {
        return "-CROSSSLOT Keys in request don't hash to the same slot\r\n";
      }
      return std::nullopt;
    })};
    RespPlan plan = disposable ? plan_for({Rule::streams}, 40) : quick_plan(Rule::commands);
    plan.disposable = disposable;
    const Report report = judge_server(server, plan);
    EXPECT_THAT(findings(report), IsEmpty()) << text(report);
    EXPECT_THAT(report.dialect, HasSubstr("a node of a cluster; one database"));
    EXPECT_THAT(text(report), HasSubstr("does not have exactly 16 databases"));
  }
}

TEST(KeepingGoing, AProxyThatHangsUpOnInfoAndEchoGetsAFullVerdict) {
  ToyServer server{knowing_only({"PING", "SET", "GET", "DEL", "MGET"})};
  RespPlan plan = plan_for();
  plan.wire_only = true;
  const Report report = judge_server(server, plan);
  EXPECT_EQ(findings(report), (Words{"ERROR-2", "ERROR-4"})) << text(report);
  EXPECT_THAT(report.stopped_because, IsEmpty());
  EXPECT_THAT(text(report), Not(HasSubstr("\nuntested")));
  EXPECT_EQ(row(report, Rule::resp3).outcome, Outcome::unsupported);
  EXPECT_EQ(row(report, Rule::commands).outcome, Outcome::left_out);
  EXPECT_EQ(server.store.databases[0].size(), 0U);
}

TEST(KeepingGoing, TheWireAloneNeedsOnlyPingAndEcho) {
  ToyServer server{replying([](Peer& peer, const Words& words) -> std::optional<std::string> {
    if (is(words, "PING") || is(words, "ECHO")) return std::nullopt;
    EXPECT_FALSE(is(words, "SET"));
    return peer.right_reply({"FROB", "x"});
  })};
  RespPlan plan = plan_for();
  plan.wire_only = true;
  const Report report = judge_server(server, plan);
  EXPECT_EQ(exit_status(report), ExitStatus::conforms) << text(report);
  for (const Row& each : report.rows) {
    if (each.id.starts_with("HELLO") || each.id.starts_with("CMD")) continue;
    EXPECT_GT(each.reach, 0U) << each.id;
  }
}

}  // namespace
}  // namespace ae::test
