// ae-server as a process: starting, stopping, and running short of descriptors or memory.
#include <gmock/gmock.h>

#include <csignal>
#include <deque>

#include "conformance/resp/streams.hpp"
#include "real_pollers/descriptor_limit.hpp"
#include "tests/resp/ae_server.hpp"

namespace ae::test {
namespace {

using conformance::as_multibulk;
using testing::HasSubstr;
using Words = std::vector<std::string>;

bool is_served(const Peer& peer) { return peer.answers("PING\r\n", "+PONG\r\n"); }

// ---- Starting and stopping ----------------------------------------------------------------------

TEST(AeServer, StopsCleanlyOnASignal) {
  for (const int signal : {SIGTERM, SIGINT}) {
    RedisServer server{ae_server};
    const Peer peer{server.port()};
    ASSERT_TRUE(is_served(peer));
    EXPECT_EQ(server.process().finish(signal), 0) << server.log();
    EXPECT_EQ(peer.receive_to_end(), "");
  }
}

// The port is taken, so the server cannot start even if it accepts what it should refuse.
TEST(AeServer, SaysWhyItCannotStart) {
  const RedisServer first{ae_server};
  const auto expect_refusal = [&](Words options, int status, const char* advice) {
    options.insert(options.begin(), {ae_server, "--port", std::to_string(first.port())});
    const Finished run = run_program(options);
    EXPECT_EQ(run.status, status) << run.output;
    EXPECT_THAT(run.output, HasSubstr(advice));
  };
  expect_refusal({}, 1, "Address already in use. Choose another with --port");
  expect_refusal({"--bind", "0.0.0.0"}, 2, "loopback");
  expect_refusal({"--poller", "uring"}, 2, "epoll");
  expect_refusal({"--maxclients", "-1"}, 2, "--maxclients");
  expect_refusal({"--timeout", ""}, 2, "decimal");
  expect_refusal({"--timeout", "0x10"}, 2, "decimal");
  expect_refusal({"--appendonly", "maybe"}, 2, "yes");
  expect_refusal({"--appendfsync", "everysec"}, 2, "always");
  expect_refusal({"--save", "60 1"}, 2, "--appendonly");
  expect_refusal({"--proto-max-bulk-len", "3gb"}, 2, "--proto-max-bulk-len");
}

TEST(AeServer, ReadsNumbersAsDecimal) {
  const RedisServer server{
      ae_server,
      {"--port", "00", "--timeout", "080", "--maxclients", "010", "--proto-max-bulk-len", "010KB"}};
  const std::string log = server.log();
  const Peer peer{static_cast<std::uint16_t>(std::stoi(log.substr(log.rfind(':') + 1)))};
  EXPECT_TRUE(peer.answers(
      "CONFIG GET timeout maxclients proto-*\n",
      as_multibulk({"maxclients", "10", "proto-max-bulk-len", "10240", "timeout", "80"})));
}

TEST(AeServer, OutOfDescriptorsItGoesOn) {
#ifdef AE_INSTRUMENTED
  GTEST_SKIP() << "UBSan opens a pipe to check a virtual call, and fails without one";
#endif
  RedisServer server{ae_server};
  limit(server, RLIMIT_NOFILE, 16);
  std::deque<Peer> peers;
  for (int i = 0; i < 40; ++i) peers.emplace_back(server.port());
  for (; !peers.empty(); peers.pop_front()) ASSERT_TRUE(is_served(peers.front()));
  EXPECT_THAT(server.log(), HasSubstr("ulimit -n"));
}

TEST(AeServer, RunsTheRequestsOfAClientThatLeavesWithoutReading) {
  const RedisServer server{ae_server};
  all_replies(server, as_multibulk({"SET", "large", std::string(1'000'000, 'v')}));
  Peer{server.port()}.send(repeated("GET large\n", 40) + "SET after 1\n");
  EXPECT_TRUE(eventually([&] { return all_replies(server, "EXISTS after\n").starts_with(":1"); }));
}

// ---- Memory that the system sees ----------------------------------------------------------------

class ResidentMemory : public testing::Test {
 protected:
  void SetUp() override {
#ifdef AE_INSTRUMENTED
    GTEST_SKIP() << "a sanitizer has an allocator of its own";
#endif
  }

  std::size_t mebibytes() { return statm_bytes(server.process().pid(), Pages::resident) >> 20U; }

  // The server leaves the last 4 MiB alone, and any free block under 128 KiB.
  bool falls_back() {
    return eventually([&] { return mebibytes() <= when_empty + 14; });
  }

  RedisServer server{ae_server};
  std::size_t when_empty = mebibytes();
};

TEST_F(ResidentMemory, FiftyClientsThatDoNotReadShareOneAllowance) {
  all_replies(server, as_multibulk({"SET", "k", std::string(1'000'000, 'v')}));
  std::deque<Peer> peers;
  for (int i = 0; i < 50; ++i) {
    ASSERT_TRUE(peers.emplace_back(server.port()).answers(repeated("GET k\n", 25), "$"));
  }
  EXPECT_THAT(all_replies(server, "INFO\n"), HasSubstr("connected_clients:51\r"));
  EXPECT_LT(mebibytes(), 160);
  peers.clear();
  EXPECT_TRUE(falls_back()) << mebibytes();
}

TEST_F(ResidentMemory, IsReturnedAfterAFlushOrAnExpiry) {
  const Peer peer{server.port()};
  ASSERT_TRUE(fill(peer, 0, 200'000, std::string(100, 'v')));
  ASSERT_GT(mebibytes(), when_empty + 25);
  ASSERT_TRUE(peer.answers("FLUSHALL\nSET one 1\n", "+OK\r\n+OK\r\n"));
  EXPECT_TRUE(falls_back()) << mebibytes();
  ASSERT_TRUE(fill(peer, 0, 200'000, std::string(100, 'v') + " PX 500"));
  EXPECT_TRUE(falls_back()) << mebibytes();
}

// ---- Under a cap of 96 MiB ----------------------------------------------------------------------

class MemoryCap : public testing::Test {
 protected:
  void SetUp() override {
#ifdef AE_INSTRUMENTED
    GTEST_SKIP() << "a sanitizer reserves more than the cap";
#endif
    limit(server, RLIMIT_AS, rlim_t{96} << 20U);
  }
  void TearDown() override { EXPECT_TRUE(is_served(bystander)) << server.log(); }

  // A client is dropped before the line about it is written, but the next reply comes after.
  std::string log() const { return is_served(bystander) ? server.log() : ""; }

  RedisServer server{ae_server, {"--maxclients", "10100"}};
  Peer bystander{server.port()};
  std::string mebibyte = std::string(1 << 20, 'v');
  std::string declaration = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$536870912\r\n";
};

TEST_F(MemoryCap, ADeclaredLengthCostsNothing) {
  std::deque<Peer> peers;
  for (int i = 0; i < 100; ++i) {
    const std::string start = i % 2 == 0 ? declaration : "*2147483647\r\n$1\r\n";
    ASSERT_TRUE(peers.emplace_back(server.port()).answers("PING\r\n" + start + "v", "+PONG\r\n"));
  }
  EXPECT_THAT(all_replies(server, "INFO\n"), HasSubstr("connected_clients:102\r"));
}

TEST_F(MemoryCap, AValueThatDoesNotFitCostsOnlyItsSender) {
  const Peer peer{server.port()};
  peer.send(declaration);
  int sent = 0;
  while (sent < 512 && peer.send(mebibyte)) ++sent;
  EXPECT_LT(sent, 512);
  EXPECT_THAT(log(), HasSubstr("no memory for its request"));
}

TEST_F(MemoryCap, AClientThatDoesNotReadIsMadeToWait) {
  const Peer peer{server.port()};
  ASSERT_TRUE(peer.answers(as_multibulk({"SET", "k", mebibyte}), "+OK\r\n"));
  ASSERT_TRUE(peer.answers(repeated("GET k\n", 10'000), "$1048576\r\n"));
  EXPECT_TRUE(bystander.answers(as_multibulk({"SET", "j", mebibyte}), "+OK\r\n"));
  const std::string rest = mebibyte + "\r\n$1048576\r\n";
  for (int i = 0; i < 200; ++i) ASSERT_TRUE(peer.receive(rest.size()) == rest) << i;
}

TEST_F(MemoryCap, AReplyThatDoesNotFitCostsOnlyItsClient) {
  all_replies(server, as_multibulk({"SET", "k", mebibyte}));
  EXPECT_EQ(all_replies(server, "MGET" + repeated(" k", 500) + "\n"), "");
  EXPECT_THAT(log(), HasSubstr("its unread replies"));
}

TEST_F(MemoryCap, ALargeValueIsNotCopiedForItsReplies) {
  const Peer peer{server.port()};
  const std::string value = mebibyte + "v";
  ASSERT_TRUE(peer.answers(as_multibulk({"SET", "k", value}), "+OK\r\n"));
  ASSERT_TRUE(peer.answers("MGET" + repeated(" k", 200) + "\n", "*200\r\n"));
  ASSERT_TRUE(bystander.answers("FLUSHALL\n", "+OK\r\n"));
  const std::string reply = "$1048577\r\n" + value + "\r\n";
  for (int i = 0; i < 200; ++i) ASSERT_TRUE(peer.receive(reply.size()) == reply) << i;
}

TEST_F(MemoryCap, KeysThatDoNotFitCostOnlyTheirSender) {
  limit(server, RLIMIT_AS, statm_bytes(server.process().pid(), Pages::mapped) + (rlim_t{8} << 20U));
  ASSERT_FALSE(fill(Peer{server.port()}, 0, 1'000'000));
  ASSERT_TRUE(bystander.answers("FLUSHALL\n", "+OK\r\n")) << server.log();
  EXPECT_TRUE(fill(bystander, 0, 30'000)) << server.log();
}

TEST_F(MemoryCap, TenThousandIdleClientsFit) {
  if (raise_descriptor_limit(10'200) < 10'200) GTEST_SKIP() << "ulimit -Hn is below 10200";
  std::deque<Peer> peers;
  for (int i = 0; i < 10'000; ++i) ASSERT_TRUE(is_served(peers.emplace_back(server.port()))) << i;
}

}  // namespace
}  // namespace ae::test
