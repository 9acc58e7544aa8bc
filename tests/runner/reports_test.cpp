// Shrinking, printing, saving and replaying a failure.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "sim_poller/runner/saved_failure.hpp"
#include "sim_poller/runner/shrinker.hpp"
#include "tests/runner/programs.hpp"
#include "tests/support/programs.hpp"

namespace ae::sim {
namespace {

using namespace std::chrono_literals;
using test::contents_of;
using test::TemporaryFolder;

const Test careless = durability(Journal::Care::none);
const Test careful = durability(Journal::Care::file_and_directory);

Report explore_with(const char* variable, const std::string& value, const Test& test) {
  setenv(variable, value.c_str(), 1);
  Report report = explore("Journal/1", test, {}, {.seeds = 10, .folder = {}});
  unsetenv(variable);
  return report;
}

std::string complaint_about(const std::string& text) try {
  parse_saved_failure(text);
  return "none";
} catch (const FormatError& error) {
  return error.what();
}

TEST(Shrinking, LeavesTheFewestFaultsEachAsEarlyAndSmallAsItCanBe) {
  Schedule failing{7};
  for (std::uint64_t chance = 1; chance <= 300; ++chance) {
    failing.faults.push_back({chance % 2 == 0 ? Fault::latency : Fault::stall, "a", chance, 9'999});
  }
  const Schedule smallest = shrink(failing, [](const Schedule& candidate) {
    const auto holds = [&](Fault fault, std::uint64_t chance, std::uint64_t amount) {
      return std::ranges::any_of(candidate.faults, [&](const Injection& in) {
        return in.fault == fault && in.chance >= chance && in.amount >= amount;
      });
    };
    const bool fails = holds(Fault::stall, 1, 777) && holds(Fault::latency, 42, 1);
    return fails ? std::optional{candidate} : std::nullopt;
  });
  EXPECT_EQ(smallest.seed, 7U);
  const std::vector<Injection> expected{{Fault::stall, "a", 1, 777}, {Fault::latency, "a", 42, 1}};
  EXPECT_TRUE(std::ranges::is_permutation(smallest.faults, expected));
}

TEST(Shrinking, DropsAFaultThatOnlyMovesAnother) {
  const Schedule both{1, {{Fault::interrupt, "a", 1}, {Fault::reset, "a", 5}}};
  const Schedule one{1, {{Fault::reset, "a", 3}}};
  const auto still_fails = [&](const Schedule& candidate) {
    return candidate == both || candidate == one ? std::optional{candidate} : std::nullopt;
  };
  EXPECT_EQ(shrink(both, still_fails), one);
}

TEST(Shrinking, KeepsTheDiagnosis) {
  const auto test = [](Simulation& sim) {
    Process& server = sim.start<Sketch>("server", [](Sketch&) {});
    int refusals = 0;
    for (int i = 0; i < 2'000; ++i) {
      if (server.open("missing", OpenMode::read).error() == std::errc::too_many_files_open) {
        ++refusals;
      }
    }
    if (refusals == 1) throw std::runtime_error{"another failure, with fewer faults"};
    sim.check(refusals == 0, "none is refused");
    sim.run();
  };
  const Report report = explore("t", test, {.faults = Fault::no_descriptors}, {.folder = {}});
  EXPECT_EQ(report.failure, (Failure{Diagnosis::check_failed, "none is refused"}));
  EXPECT_EQ(report.schedule.faults.size(), 2U);
}

TEST(Shrinking, AFuzzersBytesGiveFaultsThatShrinkToo) {
  EXPECT_TRUE(explore_bytes("journal", careless, "").schedule.faults.empty());
  Random random{1};
  int caught = 0;
  for (int input = 0; input < 300; ++input) {
    std::string bytes(200, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random.next());
    const Report report = explore_bytes("journal", careless, bytes);
    if (report) continue;
    ++caught;
    EXPECT_LE(report.schedule.faults.size(), 3U) << report;
  }
  EXPECT_GT(caught, 0);
}

TEST(Saving, OneVariableReplaysTheFailure) {
  const TemporaryFolder folder;
  const auto place = folder.path() / "it's new";
  const Report found = explore("Journal/1", careless, {}, {.folder = place});
  ASSERT_EQ(found.saved_as, place / "journal-1.failure");
  EXPECT_TRUE(found.text().ends_with("/it'\\''s new/journal-1.failure'\n")) << found;
  EXPECT_EQ(contents_of(place / "journal-1.trace.json"), found.timeline.trace_json());

  testing::internal::CaptureStderr();
  const Report again = explore_with("AE_REPLAY", found.saved_as, careless);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "Seed " + std::to_string(found.schedule.seed) + ":\n" + found.timeline.text(1'000));
  EXPECT_FALSE(std::filesystem::exists(place / "journal-1.running"));
  EXPECT_EQ(again.failure, found.failure);
  EXPECT_EQ(again.runs, 1U);
}

// False if a crash strikes at once.
bool starts(Simulation& sim) {
  return sim.start<Sketch>("server", [](Sketch&) {}).is_up();
}

std::uint64_t first_seed_that_crashes() {
  const auto test = [](Simulation& sim) { sim.check(starts(sim), "it starts"), sim.run(); };
  return explore("t", test, {}, {.folder = {}}).schedule.seed;
}

TEST(Saving, AProgramThatAbortsLeavesItsSeedToBeReplayed) {
  const TemporaryFolder folder;
  const auto trail = folder.path() / "journal-1.running";
  const std::uint64_t seed = first_seed_that_crashes();
  const auto aborts = [](Simulation& sim) { starts(sim) ? sim.run() : std::abort(); };
  EXPECT_DEATH(static_cast<void>(explore("Journal/1", aborts, {}, {.folder = folder.path()})),
               "AE_REPLAY='.*/journal-1.running'\n$");
  EXPECT_EQ(parse_text_file(trail, parse_saved_failure), (SavedFailure{"journal-1", {seed}, true}));
  EXPECT_DEATH(static_cast<void>(explore_with("AE_REPLAY", trail, aborts)),
               "^Seed " + std::to_string(seed) + ":\n.*FAULT crash");
}

TEST(Saving, AnAbortDuringShrinkingLeavesTheFaultsThatWereBeingTried) {
  const TemporaryFolder folder;
  const auto fails_or_aborts = [](Simulation& sim) {
    if (starts(sim)) std::abort();
  };
  const Search search{.first_seed = first_seed_that_crashes(), .folder = folder.path()};
  EXPECT_DEATH(static_cast<void>(explore("t", fails_or_aborts, {}, search)), "");
  EXPECT_EQ(contents_of(folder.path() / "t.running"),
            to_text({"t", {search.first_seed}}, "died or hung"));
}

TEST(Saving, AReplaySaysSoIfItsFaultsNoLongerStrike) {
  const TemporaryFolder folder;
  const auto stale =
      folder.write("stale", "ae-failure 1\ntest journal-1\nseed 1\nfault reset server 999 0\n");
  testing::internal::CaptureStderr();
  EXPECT_TRUE(explore_with("AE_REPLAY", stale, careful));
  EXPECT_TRUE(testing::internal::GetCapturedStderr().ends_with(
      "Only 0 of the 1 saved faults struck: the program has changed\n"));
}

TEST(Saving, AProgramThatIsNotDeterministicFailsItsReplayToo) {
  const TemporaryFolder folder;
  int runs = 0;
  const auto counts = [&](Simulation& sim) {
    sim.note(std::to_string(++runs));
    sim.run();
  };
  const Report found = explore("Journal/1", counts, {}, {.folder = folder.path()});
  const Report again = explore_with("AE_REPLAY", found.saved_as, counts);
  ASSERT_FALSE(again);
  EXPECT_EQ(again.failure->diagnosis, Diagnosis::not_deterministic);
}

TEST(Saving, AFolderThatCannotBeWrittenLosesNothingElse) {
  const TemporaryFolder folder;
  const Report report = explore("journal", careless, {}, {.folder = folder.write("file", "")});
  EXPECT_EQ(report.failure, (Failure{Diagnosis::check_failed, "no entry is lost"}));
  EXPECT_NE(report.text().find("Saving failed: "), std::string::npos);
  EXPECT_EQ(report.text().find("AE_REPLAY"), std::string::npos);
}

TEST(Saving, NamesAreSafeAsFilesAndDistinctInAnyAlphabet) {
  EXPECT_EQ(word_for("../A b'$(c)\n"), "---a-b---c--");
  EXPECT_NE(word_for("кэш"), word_for("лог"));
  EXPECT_EQ(word_for(std::string(200, '\xff')), std::string(120, 'f'));
}

TEST(Variables, AreObeyedOrRefused) {
  EXPECT_EQ(explore_with("AE_SEEDS", "3", careful).text(), "journal-1: passed 3 runs\n");
  for (const std::string bad : {"0", "-1", "1e6", "many"}) {
    EXPECT_EQ(explore_with("AE_SEEDS", bad, careful).text(),
              "journal-1: cannot run: AE_SEEDS is \"" + bad + "\": give a whole number above 0\n");
  }
  const TemporaryFolder folder;
  for (const std::string path : {folder.path(), folder.path() / "missing"}) {
    const std::string said = explore_with("AE_REPLAY", path, careful).text();
    EXPECT_TRUE(said.starts_with("journal-1: cannot run: cannot read " + path + ": ")) << said;
  }
  const auto anothers = folder.write("other.failure", "ae-failure 1\ntest other\nseed 1\n");
  EXPECT_EQ(explore_with("AE_REPLAY", anothers, careful).runs, 10U);
}

TEST(Variables, VerboseShowsWhatLedToAnAbort) {
  const auto aborts = [](Simulation& sim) {
    sim.note("so far, so good");
    if (sim.seed() == 7) std::abort();
    sim.run();
  };
  EXPECT_DEATH(static_cast<void>(explore_with("AE_VERBOSE", "1", aborts)),
               "Seed 7:\n.*so far, so good\n$");
}

TEST(SavedFailure, ReadsAlikeHoweverAnEditorSavedIt) {
  const SavedFailure expected{"echo", {9, {{Fault::short_read, "client.2", 3, 4}}}};
  for (const std::string& text : {
           to_text(expected, {}),
           std::string{"ae-failure 1\ntest echo\nseed 9\nfault short_read client.2 3 4"},
           std::string{"ae-failure 1\rtest echo\rseed 9\rfault short_read client.2 3 4\r"},
           std::string{"\xef\xbb\xbf# Mine\r\nAE-Failure 1\r\n\r\n Test\tEcho \r\nSEED 9\r\n"
                       "Fault\u00a0SHORT_READ Client.2 3 4 # why\r\n"},
       }) {
    EXPECT_EQ(parse_saved_failure(text), expected) << text;
  }
}

TEST(SavedFailure, NamesTheLineAndTheCause) {
  const std::string head = "ae-failure 1\ntest t\nseed 1\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "it ends before its `seed` line"},
      {"{}", "line 1: expected `ae-failure 1`"},
      {"ae-failure 2", "line 1: this release reads version 1"},
      {"\xff\xfe", "the file is not UTF-8 text"},
      {"ae-failure 1\ntest t\nseed 18446744073709551616", "line 3: expected a number from 0"},
      {head + "fault reset a 1", "line 4: expected `fault KIND ACTOR CHANCE AMOUNT`"},
      {head + "faults from-seed\nfault reset a 1 0", "line 5: nothing may follow"},
      {head + "fault rest a 1 0", "line 4: no fault is called \"rest\"; the kinds are latency"},
      {head + "\nfault short_read a 1 0", "line 5: expected a number from 1 to 65536"},
      {head + std::string(1 << 20, '\n'), "the file is larger than 1 MiB"},
  };
  for (const auto& [text, start] : cases) {
    EXPECT_EQ(complaint_about(text).substr(0, start.size()), start);
  }
}

TEST(Timeline, ShowsTheFaultsTheEndAndTheOneThatFailed) {
  Timeline timeline;
  timeline.add({0ms, "alice", "asks"});
  for (int i = 1; i <= 9; ++i) {
    timeline.add({i * 1ms, "bob", "step", i == 4 ? Event::Kind::fault : Event::Kind::action});
  }
  timeline.add({9ms, "bob", "step"});
  timeline.add({10ms, "alice", "\x1b[2J", Event::Kind::failure});
  EXPECT_EQ('\n' + timeline.text(2), R"(
      0.000 ms  alice       asks
           ...  3 more
      4.000 ms  bob         FAULT step
      5.000 ms  bob         step
           ...  3 more
      9.000 ms  bob         step (2 times)
     10.000 ms  alice       FAILURE \x1b[2J
)");
}

TEST(Timeline, AVeryLongOneKeepsItsFaultsAndItsEnd) {
  Timeline timeline;
  timeline.add({0us, "a", "", Event::Kind::fault});
  for (int i = 1; i <= 120'000; ++i) timeline.add({Duration{i}, "a", ""});
  EXPECT_LE(timeline.events().size(), Timeline::most_events);
  EXPECT_EQ(timeline.events().front().kind, Event::Kind::fault);
  EXPECT_EQ(timeline.events().back().time, 120ms);
}

TEST(Timeline, AsTraceEventsKeepsTextAsText) {
  Timeline timeline;
  timeline.add({5us, "a", "\"\\\n\xff", Event::Kind::fault});
  EXPECT_EQ(timeline.trace_json(), R"({"traceEvents":[
{"pid":1,"tid":1,"ph":"M","name":"thread_name","args":{"name":"a"}},
{"pid":1,"tid":1,"ph":"i","s":"t","ts":5,"cat":"fault","name":"\"\\\n\u00ff","args":{"times":1}}
]}
)");
}

}  // namespace
}  // namespace ae::sim
