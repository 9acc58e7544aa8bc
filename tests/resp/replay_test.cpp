// From an append-only file's bytes to the store, with no I/O.
#include <gmock/gmock.h>

#include "tests/resp/harness.hpp"

namespace ae::resp {
namespace {

using namespace std::literals;
using conformance::as_multibulk;
using Words = std::vector<std::string>;

TEST(Replay, RebuildsTheStoreWithItsExpiryTimes) {
  std::uint64_t expired = 0;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    sim::Choices choices{seed};
    Harness first;
    first.store.journal.enable();
    for (const std::string& request : conformance::generate_stream(choices)) {
      first.say(request);
      first.store.now += std::chrono::days{choices.among({0, 0, 1, 100})};
      if (choices.one_in(4)) first.store.expire_some(1);
    }
    expired += first.store.status.expired;
    Harness second;
    second.store.now = first.store.now;
    const std::string file = first.file();
    ASSERT_EQ(second.load(file, 1 + seed % 50), file.size()) << seed;
    ASSERT_EQ(second.contents(), first.contents()) << seed;
  }
  EXPECT_GT(expired, 20);
}

struct Recording {
  std::string file;
  std::map<std::size_t, std::string> contents_by_size;
};

Recording short_history() {
  Harness server;
  server.store.journal.enable();
  Recording history{{}, {{0, server.contents()}}};
  for (const char* step : {"SET a 1 EX 100\n", "MULTI\nINCR a\nSELECT 1\nMSET a 5 b 6\nEXEC\n",
                           "APPEND b \"\\x00\\x00\"\n", "DEL a\n", "SET n 0123456789\n"}) {
    server.say(step);
    history.contents_by_size[server.file().size()] = server.contents();
    server.store.journal.write_checksum();
  }
  history.file = server.file();
  return history;
}

TEST(Replay, ATailTornAnywhereHasNoEffect) {
  const auto [file, contents_by_size] = short_history();
  for (std::size_t size = 0; size <= file.size(); ++size) {
    for (const std::size_t zeros : {0U, 5'000U}) {
      const auto& [last_whole, contents] = *std::prev(contents_by_size.upper_bound(size));
      Harness server;
      const std::uint64_t kept = server.load(file.substr(0, size) + std::string(zeros, 0), 3);
      ASSERT_EQ(server.contents(), contents) << size;
      ASSERT_TRUE(kept >= last_whole && kept <= size) << size;
      // What is kept must take more commands.
      Harness next;
      next.load(file.substr(0, kept) + as_multibulk({"FLUSHALL"}));
      ASSERT_EQ(next.contents(), contents_by_size.at(0)) << size;
    }
  }
}

TEST(Replay, DamageAnywhereIsRefusedOrHarmless) {
  const auto [file, contents_by_size] = short_history();
  int refusals = 0;
  for (std::size_t at = 0; at < file.size(); ++at) {
    for (const std::string& bytes : {"9"s, "9999"s, "\0"s, ""s, "*"s}) {
      const std::string damaged = std::string{file}.replace(at, 1, bytes);
      try {
        Harness server;
        server.load(damaged);
        ASSERT_EQ(server.contents(), contents_by_size.rbegin()->second) << at << " is " << bytes;
      } catch (const DamagedFile& damage) {
        ASSERT_LE(damage.whole_bytes, at);
        ASSERT_EQ(Harness{}.load(file.substr(0, damage.whole_bytes)), damage.whole_bytes);
        ++refusals;
      } catch (const ForeignFile&) {
        ASSERT_LT(at, file_header.size());
      }
    }
  }
  EXPECT_GT(refusals, 4 * file.size());
}

TEST(Replay, NoLengthCanSwallowWhatFollowsIt) {
  const std::string file = short_history().file;
  for (std::size_t at = 0; (at = file.find('$', at + 1)) != std::string::npos;) {
    const std::size_t digits = file.find('\r', at) - at - 1;
    for (std::size_t length = std::stoul(file.substr(at + 1)) + 1; length < file.size(); ++length) {
      const std::string damaged = std::string{file}.replace(at + 1, digits, std::to_string(length));
      ASSERT_THROW(Harness{}.load(damaged), DamagedFile) << at << " is " << length;
    }
  }
}

TEST(Replay, ATornTailDoesNotHideALengthThatSwallows) {
  const std::string file = short_history().file;
  const std::size_t last_batch = file.rfind('*');
  for (std::size_t at = 0; (at = file.find('$', at + 1)) < last_batch;) {
    const std::size_t digits = file.find('\r', at) - at - 1;
    for (std::size_t size = last_batch; size < file.size(); ++size) {
      const std::string damaged = file.substr(0, size).replace(at + 1, digits, "900");
      ASSERT_THROW(Harness{}.load(damaged), DamagedFile) << at << " and " << size;
    }
  }
  const std::string incr = as_multibulk({"INCR", "n"});
  EXPECT_THROW(Harness{}.load(incr + "*2\r\n$3\r\nDEL\r\n$900\r\nn\r\n" + incr + "*2\r"),
               DamagedFile);
}

TEST(Replay, GarbageToTheEndIsNoTornTail) {
  const std::string file = short_history().file;
  for (std::size_t at = file_header.size(); at < file.size(); ++at) {
    for (const char garbage : {'\xff', '7', ' '}) {
      ASSERT_THROW(Harness{}.load(file.substr(0, at) + std::string(99, garbage)), DamagedFile)
          << at;
    }
  }
  for (const char* tail : {"*x", "*\r", "*1\r\n#", "*1\r\n$-", "*1\r\n$1\r\nab", "#sum 0", "#a"}) {
    EXPECT_THROW(Harness{}.load(file + tail), DamagedFile) << tail;
  }
}

TEST(Replay, TextThatResemblesTheFormatDoesNotStopARepair) {
  for (const std::string& value :
       {"text\n#summary"s, "text\r\n#sum 12\r\n"s, "\r\n" + as_multibulk({"DEL", "a"})}) {
    Harness server;
    server.store.journal.enable();
    server.say(as_multibulk({"SET", "a", value}) + "SET b 1\n");
    const std::string file = server.file();
    for (std::size_t size = 0; size < file.size(); ++size) {
      ASSERT_NO_THROW(Harness{}.load(file.substr(0, size))) << value << size;
    }
  }
}

TEST(Replay, SkipsTheTimestampsOfRedis) {
  const std::string step = "#TS:1800000000\r\n" + as_multibulk({"INCR", "n"});
  const std::string file = step + step;
  Harness server;
  EXPECT_EQ(server.load(file + "#TS:18", 1), file.size());
  EXPECT_EQ(server.say("GET n\n"), "$1\r\n2\r\n");
}

TEST(Replay, QuotesNoByteRaw) {
  for (const char byte : "\x1b\n\x9b\0"sv) {
    for (const char* before : {"", "*1\r\n"}) {
      EXPECT_THAT([&] { Harness{}.load(std::string{file_header} + before + byte + "1\r\n"); },
                  testing::ThrowsMessage<DamagedFile>(
                      testing::MatchesRegex(R"([ -~]*got '\\[nx][0-9a-f]*'")")));
    }
  }
}

TEST(Replay, AValueMayLookLikeTheEndOfAFile) {
  Harness server;
  server.store.journal.enable();
  server.say(as_multibulk({"SET", "a", short_history().file}));
  server.store.journal.write_checksum();
  EXPECT_EQ(Harness{}.load(server.file()), server.file().size());
}

// Files outlive the version that wrote them.
TEST(Replay, TheFormatStaysTheSame) {
  Harness server;
  server.store.journal.enable();
  server.say("INCR n\n");
  server.store.journal.write_checksum();
  EXPECT_EQ(server.file(),
            "#ae-server format 1\r\n*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n"
            "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n#sum 3463747421744736971\r\n");
}

TEST(Replay, AFileOfAnotherKindIsNotCalledDamaged) {
  for (const char* file : {"#ae-server format 2\r\n", "#ae-server format 2", "REDIS0010",
                           "SET a 1\r\n", "* buy milk\n* call Bob\n", "# Notes\n"}) {
    EXPECT_THROW(Harness{}.load(file), ForeignFile) << file;
  }
}

TEST(Replay, ACommandThatItCannotRepeatIsDamageOnlyInItsOwnFile) {
  for (const Words& words : {Words{"LPUSH", "a", "1"}, Words{"EXEC"}, Words{"SELECT", "16"}}) {
    const std::string commands = as_multibulk({"SELECT", "0"}) + as_multibulk(words);
    EXPECT_THROW(Harness{}.load(commands), ForeignFile) << commands;
    EXPECT_THROW(Harness{}.load(std::string{file_header} + commands), DamagedFile) << commands;
  }
}

TEST(Replay, IsNotHeldToTheLimitsOfClients) {
  Harness server;
  server.store.limits.input = {.bulk_bytes = 6, .request_bytes = 30};
  server.load(as_multibulk({"MULTI"}) + as_multibulk({"APPEND", "a", "1234567"}) +
              as_multibulk({"EXEC"}));
  EXPECT_EQ(server.say("STRLEN a\n"), ":7\r\n");
  EXPECT_EQ(server.store.limits.input.bulk_bytes, 6);
}

}  // namespace
}  // namespace ae::resp
