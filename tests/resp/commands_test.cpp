// From requests to replies, with no I/O.
#include <gmock/gmock.h>

#include "tests/resp/harness.hpp"

namespace ae::resp {
namespace {

using namespace std::literals;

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

// ---- Values that are stored without a copy ------------------------------------------------------

TEST(LongValue, IsTheSameWhetherItArrivesWholeOrInParts) {
  for (const std::string& key : {""s, "k"s, std::string(70'000, 'k')}) {
    Harness whole;
    Harness parts;
    whole.store.journal.enable();
    parts.store.journal.enable();
    parts.store.limits.share_above = 0;
    const auto each_says = [&](const std::vector<std::string>& request) {
      const std::string bytes = conformance::as_multibulk(request) + "PING\r\n";
      std::string reply = parts.say(bytes.substr(0, bytes.size() / 2));
      reply += parts.say(bytes.substr(bytes.size() / 2));
      EXPECT_TRUE(reply == whole.say(bytes));
      EXPECT_TRUE(dump_of(parts.store) == dump_of(whole.store));
      EXPECT_EQ(parts.store.databases[0].memory(), whole.store.databases[0].memory());
    };
    char letter = 'a';
    for (const std::size_t size : {100'000U, 100'000U, 400'000U, 70'000U, 5U, 65'537U}) {
      Connection slow{2};
      if (letter % 2 == 0)
        slow.receive(conformance::as_multibulk({"GET", key}), parts.store, parts.batch);
      each_says({"SET", key, std::string(size, letter++)});
      EXPECT_EQ(slow.output().take_all().find(static_cast<char>(letter - 1)), std::string::npos);
      each_says({"APPEND", key, std::string(size / 2, '+')});
      each_says({"EXPIRE", key, "100"});
    }
    EXPECT_TRUE(parts.file() == whole.file());
  }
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

}  // namespace
}  // namespace ae::resp
