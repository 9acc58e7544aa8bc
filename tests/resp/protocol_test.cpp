// The parts that do no I/O: the reader, the writer, the commands, and replaying a file.
#include <gmock/gmock.h>

#include "conformance/resp/streams.hpp"
#include "resp/connection.hpp"
#include "resp/replay.hpp"

namespace ae::resp {
namespace {

using namespace std::literals;
using conformance::as_multibulk;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

// ---- The reader and the writer ------------------------------------------------------------------

// Each request in its multibulk form, and then the error if there is one.
Words parsed(std::string_view bytes, std::size_t piece_size, const RequestLimits& limits = {}) {
  Words found;
  RequestReader reader;
  Batch batch;
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    const std::string copy{bytes.substr(at, piece_size)};  // which the reader must not hold on to
    for (std::string_view piece = copy; reader.read(piece, batch, limits);) {
      for (const Request words : batch) found.push_back(as_multibulk({words.begin(), words.end()}));
    }
  }
  if (reader.error()) found.push_back(reader.error()->message());
  return found;
}

TEST(RequestReader, GivesTheSameRequestsHoweverTheBytesAreSplit) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    properties::Choices choices{seed};
    std::string bytes;
    for (const std::string& request : conformance::generate_stream(choices)) bytes += request;
    bytes += conformance::generate_malformed(choices);
    const Words whole = parsed(bytes, bytes.size());
    ASSERT_THAT(whole.back(), testing::StartsWith("Protocol error")) << seed;
    for (const std::size_t size : {1U, 2U, 7U, 100U}) ASSERT_EQ(parsed(bytes, size), whole) << seed;
  }
}

TEST(RequestReader, WorksAsTheManualShows) {
  RequestReader reader;  // one for each connection
  Batch batch;
  Buffer output;
  ReplyWriter reply{output};
  for (std::string_view input : {"ECHO a\r\n*2\r\n$4\r\nEC", "HO\r\n$1\r\nb\r\n*x\r\n"}) {
    while (reader.read(input, batch)) {
      for (const Request request : batch) reply.bulk(request.back());
    }
  }
  if (reader.error()) reply.error("ERR " + reader.error()->message());
  EXPECT_EQ(output.view(),
            "$1\r\na\r\n$1\r\nb\r\n-ERR Protocol error: invalid multibulk length\r\n");
}

TEST(RequestReader, DoesNotCopyARequestThatArrivesWhole) {
  const std::string_view bytes = "*2\r\n$3\r\nGET\r\n$1\r\nk\r\nGET j\r\n*1\r\n$4\r\nPI";
  RequestReader reader;
  Batch batch;
  std::string_view input = bytes;
  ASSERT_TRUE(reader.read(input, batch));
  ASSERT_EQ(batch.requests().size(), 2);
  EXPECT_EQ(batch.requests()[0][1].data() - bytes.data(), bytes.find('k'));
  EXPECT_EQ(batch.requests()[1][1].data() - bytes.data(), bytes.find('j'));
  EXPECT_EQ(reader.unfinished(), "*1\r\n$4\r\nPI");
}

// Scanning from the start at each byte would take hours.
TEST(RequestReader, TakesLinearTimeAByteAtATime) {
  const std::string bytes = as_multibulk(Words(300'000, "word"));
  EXPECT_TRUE(parsed(bytes, 1) == Words{bytes});
}

TEST(RequestReader, LimitsALineWhereverTheReadsFall) {
  const std::string longest(longest_line, 'x');
  for (const std::size_t size : {1U, 4'096U, 1'000'000U}) {
    EXPECT_TRUE(parsed(longest + "\n", size) == Words{as_multibulk({longest})});
    EXPECT_THAT(parsed(longest + "x\n", size), ElementsAre(HasSubstr("too big inline request")));
    EXPECT_THAT(parsed("*" + longest + "\r\n", size),
                ElementsAre(HasSubstr("too big mbulk count")));
    EXPECT_THAT(parsed("*1\r\n$" + longest, size), ElementsAre(HasSubstr("too big bulk count")));
  }
}

TEST(RequestReader, RefusesWhatIsTooLargeBeforeItArrives) {
  const RequestLimits limits{.bulk_bytes = 10, .request_bytes = 30};
  EXPECT_THAT(parsed("*1\r\n$10\r\n", 1, limits), ElementsAre());
  EXPECT_THAT(parsed("*1\r\n$11\r\n", 1, limits), ElementsAre(HasSubstr("invalid bulk length")));
  EXPECT_THAT(parsed("*2\r\n$10\r\n0123456789\r\n$4\r\n", 1, limits),
              ElementsAre(HasSubstr("client-query-buffer-limit")));
}

TEST(RequestReader, HoldsInlineRequestsToTheSameLimits) {
  const RequestLimits limits{.bulk_bytes = 4, .request_bytes = 10};
  for (const std::size_t size : {1U, 100U}) {
    EXPECT_THAT(parsed("1234 1234\n'1234'\n", size, limits),
                ElementsAre(as_multibulk({"1234", "1234"}), as_multibulk({"1234"})));
    for (const char* word : {"12345\n", "1'2345'\n"}) {
      EXPECT_THAT(parsed(word, size, limits), ElementsAre(HasSubstr("invalid bulk length")));
    }
    for (const char* line : {"1 2 3 4 5 \n", "1 2 3 4 5 "}) {
      EXPECT_THAT(parsed(line, size, limits), ElementsAre(HasSubstr("client-query-buffer-limit")));
    }
  }
}

TEST(RequestReader, TakesNulInAnInlineWordAsData) {
  EXPECT_THAT(parsed("ECHO a\0b\r\n"sv, 1), ElementsAre(as_multibulk({"ECHO", "a\0b"s})));
}

TEST(ReplyWriter, WritesBothProtocols) {
  const auto written = [](Protocol protocol) {
    Buffer output;
    ReplyWriter reply{output, protocol};
    reply.map(1);
    reply.null();
    reply.text("hi");
    reply.integer(std::numeric_limits<std::int64_t>::min());
    reply.error("ERR a\r\n+OK");
    return std::string{output.view()};
  };
  const std::string rest = ":-9223372036854775808\r\n-ERR a  +OK\r\n";
  EXPECT_EQ(written(Protocol::resp2), "*2\r\n$-1\r\n$2\r\nhi\r\n" + rest);
  EXPECT_EQ(written(Protocol::resp3), "%1\r\n_\r\n=6\r\ntxt:hi\r\n" + rest);
}

TEST(ReplyWriter, WritesNothingMoreOnceAValuePassesItsLimit) {
  Buffer output;
  ReplyWriter reply{output, Protocol::resp2, 11};
  reply.ok();
  reply.bulk("x");
  reply.ok();
  EXPECT_TRUE(reply.overflowed());
  EXPECT_EQ(output.view(), "+OK\r\n");
}

// ---- Commands, on a clock that the test moves ---------------------------------------------------

struct Harness {
  Harness() { store.now = UnixTime{1'800'000'000s}; }

  std::string say(std::string_view requests) {
    connection.receive(requests, store, batch);
    return connection.output().take_all();
  }

  // All that can be seen of the keys that generated streams use.
  std::string contents() {
    Connection reader{2};
    for (const char* database : {"0", "1", "15"}) {
      reader.receive(as_multibulk({"SELECT", database}), store, batch);
      for (const std::string& key : Words{"a", "b", "n", "A", "", "k\0\r\n\xff"s, "lasting"}) {
        reader.receive(as_multibulk({"GET", key}) + as_multibulk({"PTTL", key}), store, batch);
      }
    }
    return reader.output().take_all();
  }

  std::uint64_t load(std::string_view file, std::size_t piece_size = 1 << 20) {
    Replay replay{store};
    for (std::size_t at = 0; at < file.size(); at += piece_size) {
      replay.feed(file.substr(at, piece_size));
    }
    return replay.finish();
  }

  std::string file() { return std::string{file_header}.append(store.journal.unwritten().view()); }

  Store store{7};
  Connection connection{1};
  Batch batch;
};

TEST(Commands, AKeyLivesThroughItsLastMillisecond) {
  Harness server;
  EXPECT_EQ(server.say("SET a 1 PX 1500\nTTL a\n"), "+OK\r\n:2\r\n");
  server.store.now += 1ms;
  EXPECT_EQ(server.say("TTL a\nINCR a\nAPPEND a 0\nPTTL a\n"), ":1\r\n:2\r\n:2\r\n:1499\r\n");
  server.store.now += 1499ms;
  EXPECT_EQ(server.say("GET a\nPTTL a\n"), "$2\r\n20\r\n:0\r\n");
  server.store.now += 1ms;
  EXPECT_EQ(server.say("INCR a\nPTTL a\n"), ":1\r\n:-1\r\n");
}

TEST(Commands, ExpiryRemovesOnlyWhatIsDueAndOnlyASlice) {
  Harness server;
  for (int i = 0; i < 1000; ++i) server.say("SET " + std::to_string(i) + " v PX 10\n");
  server.say("PERSIST 0\nPEXPIRE 1 99\nSET 2 v\nDEL 3\n");
  server.store.now += 11ms;
  EXPECT_TRUE(server.store.expire_some(900));
  EXPECT_EQ(server.say("DBSIZE\n"), ":99\r\n");
  EXPECT_FALSE(server.store.expire_some(900));
  EXPECT_EQ(server.say("DBSIZE\nEXISTS 0 1 2\n"), ":3\r\n:3\r\n");
}

TEST(Commands, AppendStopsAtTheLongestValue) {
  Harness server;
  server.store.limits.input.bulk_bytes = 6;
  EXPECT_THAT(server.say("APPEND a 1234\nAPPEND a 56\nAPPEND a 7\n"),
              testing::StartsWith(":4\r\n:6\r\n-ERR string exceeds maximum allowed size"));
}

TEST(Connection, HoldsRequestsWhileRepliesAreUnread) {
  Harness server;
  server.store.limits.pause_above = 0;
  EXPECT_EQ(server.say("INCR a\nINCR a\n"), ":1\r\n");
  EXPECT_EQ(server.say("INCR a\n*x\r\n"), "");
  server.connection.resume(server.store);
  EXPECT_EQ(server.say(""), ":2\r\n");
  server.connection.resume(server.store);
  EXPECT_EQ(server.say(""), ":3\r\n-ERR Protocol error: invalid multibulk length\r\n");
  EXPECT_EQ(server.connection.state(), Session::State::finished);
}

// ---- Values that are sent without a copy --------------------------------------------------------

TEST(SharedValue, IsSentFromTheStoreOnlyIfItIsLarge) {
  Harness server;
  server.store.limits.share_above = 3;
  server.say("MSET a 123 b 1234\n");
  server.connection.receive("MGET a b\n", server.store, server.batch);
  Output& output = server.connection.output();
  EXPECT_EQ(output.size(), 23);
  ASSERT_EQ(output.front(), "*2\r\n$3\r\n123\r\n$4\r\n");
  output.remove_prefix(output.front().size());
  const std::string_view stored = server.store.find(0, server.store.key("b"))->value();
  EXPECT_TRUE(output.front().data() == stored.data());
  output.remove_prefix(1);
  EXPECT_EQ(output.size(), 5);
  EXPECT_EQ(output.take_all(), "234\r\n");
}

TEST(SharedValue, StaysAsItWasWhateverBecomesOfTheKey) {
  for (const char* change : {"SET a 999\n", "SET a 9 GET KEEPTTL\n", "MSET a 999\n", "INCR a\n",
                             "APPEND a 4\n", "APPEND a 4567890123456789012345678901234567890\n",
                             "DEL a\n", "PEXPIRE a 0\n", "PERSIST a\n", "FLUSHALL\n", ""}) {
    SCOPED_TRACE(change);
    Harness sharing;
    Harness copying;
    sharing.store.limits.share_above = 0;
    const auto each_says = [&](const std::string& requests) {
      EXPECT_EQ(sharing.say(requests), copying.say(requests));
    };
    each_says("SET a 12 PX 10\nAPPEND a 3\n");  // which leaves room to append in place
    Connection slow{2};
    slow.receive("GET a\nGET a\n", sharing.store, sharing.batch);
    each_says(change + "GET a\nPTTL a\n"s);
    for (Store* store : {&sharing.store, &copying.store}) {
      store->now += 11ms;
      store->expire_some(1);
    }
    each_says("DBSIZE\nSET a 777\n");
    EXPECT_EQ(slow.output().take_all(), "$3\r\n123\r\n$3\r\n123\r\n");
  }
}

TEST(SharedValue, CountsAgainstTheLimitsAsACopyDoes) {
  const auto outcome = [](const ClientLimits& limits) {
    Harness server;
    server.say("SET a 0123456789\n");
    server.store.limits = limits;
    for (const char* requests : {"GET a\n", "MGET a a\nGET a\n"}) {
      server.connection.receive(requests, server.store, server.batch);
    }
    return std::pair{server.connection.state(), server.connection.holds_requests()};
  };
  for (std::size_t n = 0; n < 80; ++n) {
    EXPECT_EQ(outcome({.output_bytes = n, .share_above = 0}), outcome({.output_bytes = n})) << n;
    EXPECT_EQ(outcome({.pause_above = n, .share_above = 0}), outcome({.pause_above = n})) << n;
  }
}

// ---- Replay -------------------------------------------------------------------------------------

TEST(Replay, RebuildsTheStoreWithItsExpiryTimes) {
  std::uint64_t expired = 0;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    properties::Choices choices{seed};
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

struct History {
  std::string file;
  std::map<std::size_t, std::string> contents_by_size;
};

History short_history() {
  Harness server;
  server.store.journal.enable();
  History history{{}, {{0, server.contents()}}};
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
