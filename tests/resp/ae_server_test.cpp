// The program, on real sockets: beside Redis, under real clients, and in trouble.
#include <gmock/gmock.h>
#include <hiredis/hiredis.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <fstream>
#include <sstream>

#include "conformance/resp/streams.hpp"
#include "real_pollers/descriptor_limit.hpp"
#include "real_pollers/pollers.hpp"
#include "tests/resp/peer.hpp"
#include "tests/support/servers.hpp"

namespace ae::test {
namespace {

using namespace std::literals;
using conformance::as_multibulk;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

const std::string ae_server = build_folder / "bin/ae-server";
const std::filesystem::path clients_folder = source_folder / "tests/resp/clients";

std::string all_replies(const RedisServer& server, const std::string& requests) {
  const Peer peer{server.port()};
  peer.send(requests + "QUIT\r\n");
  return peer.receive_to_end();
}

bool is_served(const Peer& peer) { return peer.answers("PING\r\n", "+PONG\r\n"); }

void limit(RedisServer& server, decltype(RLIMIT_AS) resource, rlim_t most) {
  const rlimit limits{most, most};
  ASSERT_EQ(prlimit(server.process().pid(), resource, &limits, nullptr), 0);
}

// ---- Beside Redis 7.0 ---------------------------------------------------------------------------

class BesideRedis : public testing::Test {
 protected:
  void SetUp() override {
    if (redis.log().find("Redis version=7.0.") == std::string::npos) {
      GTEST_SKIP() << "the system's Redis is not 7.0";
    }
  }

  void compare(const RedisServer& ours, const std::string& requests) const {
    const std::string from_empty = "FLUSHALL\r\n" + requests;
    EXPECT_EQ(all_replies(ours, from_empty), all_replies(redis, from_empty))
        << testing::PrintToString(requests);
  }

  RedisServer redis{"redis-check-rdb"};
};

TEST_F(BesideRedis, GeneratedStreamsGetTheSameBytesFromEveryPoller) {
  std::uint64_t seed = 0;
  for (const std::string_view poller : poller_names<RealSystem>()) {
    const RedisServer ours{ae_server, {"--poller", std::string{poller}}};
    EXPECT_THAT(all_replies(ours, "INFO\n"), HasSubstr("multiplexing_api:"s.append(poller)));
    for (int stream = 0; stream < 1'000 && !HasFailure(); ++stream) {
      properties::Choices choices{++seed};
      std::string requests;
      for (const auto& request : generate_stream(choices, conformance::Agreement::redis_7_0)) {
        requests += request;
      }
      compare(ours, requests + (choices.one_in(4) ? conformance::generate_malformed(choices) : ""));
    }
  }
}

TEST_F(BesideRedis, SoDoTheCornersThatStreamsMiss) {
  const RedisServer ours{ae_server};
  std::istringstream lines{contents_of(source_folder / "tests/resp/cases/corners.txt")};
  int compared = 0;
  for (std::string line; std::getline(lines, line); ++compared) {
    std::ranges::replace(line, ';', '\n');
    compare(ours, line + "\n");
  }
  EXPECT_GT(compared, 30);
}

TEST_F(BesideRedis, HelloDiffersOnlyInTheClientsId) {
  const auto hello = [](const RedisServer& server) {
    std::string text = all_replies(server,
                                   "HELLO\nHELLO 3 SETNAME x\nGET a\nCLIENT GETNAME\n"
                                   "CONFIG GET save\nHELLO 2 AUTH default any\nGET a\n");
    for (std::size_t at = 0; (at = text.find("id\r\n:", at + 1)) != std::string::npos;) {
      text.erase(at, text.find("$4", at) - at);
    }
    return text;
  };
  EXPECT_EQ(hello(RedisServer{ae_server}), hello(redis));
}

// ---- Real clients -------------------------------------------------------------------------------

class RealClient : public testing::Test {
 protected:
  static std::string output_of(const Words& command) {
    const Finished run = run_program(command);
    EXPECT_EQ(run.status, 0) << run.output;
    return run.output;
  }

  RedisServer server{ae_server};
  std::string port = std::to_string(server.port());
};

TEST_F(RealClient, RedisCli) {
  EXPECT_EQ(output_of({"redis-cli", "-p", port, "SET", "a", "b c"}), "OK\n");
  EXPECT_EQ(output_of({"redis-cli", "-p", port, "-3", "--no-raw", "CONFIG", "GET", "hz"}),
            "1# \"hz\" => \"10\"\n");
  EXPECT_EQ(output_of({"sh", "-c", "echo GET a | redis-cli -p $0", port}), "b c\n");
  EXPECT_THAT(output_of({"sh", "-c", "yes INCR n | head -50000 | redis-cli -p $0 --pipe", port}),
              HasSubstr("errors: 0, replies: 50000"));
}

TEST_F(RealClient, RedisBenchmark) {
  const std::string output = output_of(
      {"redis-benchmark", "-p", port, "-q", "-n", "1000", "-t", "ping,set,get,incr,mset"});
  EXPECT_THAT(output, HasSubstr("MSET (10 keys): "));
  EXPECT_THAT(output, Not(testing::ContainsRegex("WARN|ERR|Error")));
}

TEST_F(RealClient, RedisPy) {
  EXPECT_EQ(output_of({"/usr/bin/python3", clients_folder / "redis_py.py", port}),
            "redis-py works\n");
}

TEST_F(RealClient, NodeRedisAndIoredis) {
  const std::filesystem::path packages = source_folder / "build/packages/node-clients";
  if (!exists(packages / "node")) GTEST_SKIP() << "./run test installs them, given micromamba";
  EXPECT_EQ(output_of({"env", "NODE_PATH=" + (packages / "node_modules").string(),
                       packages / "node", clients_folder / "node_clients.js", port}),
            "node-redis works\nioredis works\n");
}

TEST_F(RealClient, Hiredis) {
  const std::unique_ptr<redisContext, decltype(&redisFree)> context{
      redisConnect("127.0.0.1", server.port()), redisFree};
  freeReplyObject(redisCommand(context.get(), "SET a %b", "x\0y", std::size_t{3}));
  const std::unique_ptr<redisReply, decltype(&freeReplyObject)> reply{
      static_cast<redisReply*>(redisCommand(context.get(), "MGET a b")), freeReplyObject};
  ASSERT_TRUE(reply && reply->elements == 2);
  EXPECT_EQ(std::string(reply->element[0]->str, reply->element[0]->len), "x\0y"s);
  EXPECT_EQ(reply->element[1]->type, REDIS_REPLY_NIL);
}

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

// ---- The append-only file -----------------------------------------------------------------------

class AppendOnly : public testing::Test {
 protected:
  RedisServer start(const std::string& program = ae_server) {
    return RedisServer{program, {"--appendonly", "yes", "--dir", folder.path()}};
  }

  Finished fail_to_start() {
    return run_program(
        {"timeout", "30", ae_server, "--port", "0", "--appendonly", "yes", "--dir", folder.path()});
  }

  static long count_of(const RedisServer& server, const std::string& key) {
    return std::stol(all_replies(server, "INCRBY " + key + " 0\n").substr(1));
  }

  TemporaryFolder folder;
  std::filesystem::path file = folder.path() / "appendonly.aof";
};

TEST_F(AppendOnly, KillingItUnderLoadLosesNoAcknowledgedWrite) {
  const std::string load = repeated("INCR n\n", 20'000);
  long acknowledged = 0;
  for (std::size_t life = 1; life <= 5; ++life) {
    RedisServer server = start();
    const long at_start = count_of(server, "n");
    ASSERT_GE(at_start, acknowledged);
    std::deque<Peer> peers;
    for (int i = 0; i < 8; ++i) peers.emplace_back(server.port());
    for (const Peer& peer : peers) peer.send(load);
    std::string replies = peers.front().receive(life * 10'000);
    server.process().finish(SIGKILL);
    for (const Peer& peer : peers) {
      std::istringstream lines{std::exchange(replies, {}) + peer.receive_to_end()};
      for (std::string line; std::getline(lines, line) && line.ends_with('\r');) {
        acknowledged = std::max(acknowledged, std::stol(line.substr(1)));
      }
    }
    ASSERT_GT(acknowledged, at_start);
  }
  EXPECT_GE(count_of(start(), "n"), acknowledged);
}

TEST_F(AppendOnly, RedisChecksAndLoadsIt) {
  all_replies(start(), "SET a 1 EX 1000\nMULTI\nINCR a\nSELECT 3\nMSET b 2 c 3\nEXEC\nDEL c\n");
  const Finished check = run_program({"redis-check-aof", file});
  EXPECT_EQ(check.status, 0);
  EXPECT_THAT(check.output, HasSubstr("is valid"));
  for (const std::string& program : {ae_server, "redis-check-rdb"s}) {
    EXPECT_EQ(all_replies(start(program), "GET a\nPERSIST a\nEXPIRE a 99\nSELECT 3\nMGET b c\n"),
              "$1\r\n2\r\n:1\r\n:1\r\n+OK\r\n*2\r\n$1\r\n2\r\n$-1\r\n+OK\r\n");
  }
}

TEST_F(AppendOnly, ATornTailIsCutWithAMessage) {
  all_replies(start(), "INCR n\nINCR n\n");
  resize_file(file, contents_of(file).rfind("#sum") - 3);
  {
    const RedisServer server = start();
    EXPECT_THAT(server.log(), HasSubstr("torn tail of 18 bytes"));
    all_replies(server, "INCRBY n 10\n");
  }
  EXPECT_EQ(count_of(start(), "n"), 11);
}

TEST_F(AppendOnly, EachTornTailIsKeptInAFileOfItsOwn) {
  all_replies(start(), as_multibulk({"SET", "a", std::string(100'000, 'v')}));
  const std::string sound = contents_of(file);
  const Words tails{"*2\r\n$3\r\nDEL\r\n$99999\r\n" + std::string(70'000, 'k'), "*3\r"};
  for (const std::string& tail : tails) {
    ASSERT_EQ(folder.write(file.filename(), sound + tail), file);
    EXPECT_THAT(start().log(), HasSubstr("kept it in " + file.string() + ".torn-"));
    EXPECT_TRUE(contents_of(file) == sound);
  }
  EXPECT_TRUE(contents_of(file.string() + ".torn-1") == tails[0]);
  EXPECT_EQ(contents_of(file.string() + ".torn-2"), tails[1]);
}

TEST_F(AppendOnly, ATornTailThatCannotBeKeptIsNotCut) {
  ASSERT_EQ(folder.write(file.filename(), "*3\r"), file);
  std::filesystem::create_directory(file.string() + ".torn-1");
  EXPECT_EQ(fail_to_start().status, 1);
  EXPECT_EQ(contents_of(file), "*3\r");
}

TEST_F(AppendOnly, NobodyIsToldToEraseAFileOfAnotherFormat) {
  ASSERT_EQ(folder.write(file.filename(), "#ae-server format 2\r\n"), file);
  const Finished run = fail_to_start();
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, HasSubstr("another format"));
  EXPECT_THAT(run.output, Not(testing::ContainsRegex("damaged|truncate")));
}

TEST_F(AppendOnly, ItDoesNotStartEmptyOnceRedisHasMovedTheFile) {
  all_replies(start(), "INCR n\n");
  all_replies(start("redis-check-rdb"), "INCR n\n");
  const Finished run = fail_to_start();
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, HasSubstr("appendonlydir"));
  ASSERT_FALSE(exists(file));

  const std::string moved = folder.path() / "appendonlydir/appendonly.aof";
  std::ofstream{file} << contents_of(moved) << contents_of(moved + ".1.incr.aof");
  EXPECT_EQ(count_of(start(), "n"), 2);
}

// The file is a FIFO, so the replay never ends, and opening it waits until the server has.
TEST_F(AppendOnly, ASignalDuringTheReplayStopsItCleanly) {
  ASSERT_EQ(mkfifo(file.c_str(), S_IRUSR | S_IWUSR), 0);
  for (const int signal : {SIGTERM, SIGINT}) {
    Background server{{ae_server, "--port", "0", "--appendonly", "yes", "--dir", folder.path()},
                      folder.path() / "log"};
    const std::ofstream writer{file};
    EXPECT_EQ(server.finish(signal), 0);
  }
}

TEST_F(AppendOnly, DamageStopsItAndChangesNothing) {
  all_replies(start(), "INCR n\n");
  const std::uintmax_t sound = file_size(file);
  all_replies(start(), "SET a value\nINCR n\n");
  std::string damaged = contents_of(file);
  damaged.replace(damaged.find("value"), 1, "V");
  ASSERT_EQ(folder.write(file.filename(), damaged), file);
  const Finished run = fail_to_start();
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, HasSubstr("truncate -s " + std::to_string(sound)));
  EXPECT_EQ(contents_of(file), damaged);
  resize_file(file, sound);
  EXPECT_EQ(count_of(start(), "n"), 1);
}

TEST_F(AppendOnly, TwoServersCannotShareIt) {
  const RedisServer first = start();
  const Finished second = fail_to_start();
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.output, HasSubstr("another server is using"));
}

TEST_F(AppendOnly, AFailedWriteIsNeverAcknowledged) {
  RedisServer server = start();
  limit(server, RLIMIT_FSIZE, 4'096);
  ASSERT_TRUE(Peer{server.port()}.answers("SET a 1\n", "+OK\r\n"));
  ASSERT_EQ(all_replies(server, "SET b 1\nSET c " + std::string(5'000, 'v') + "\n"), "");
  EXPECT_EQ(server.process().finish(), 1);
  EXPECT_THAT(server.log(), HasSubstr("File too large"));
  EXPECT_EQ(all_replies(start(), "DBSIZE\n"), ":1\r\n+OK\r\n");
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

// With 100,000 keys, the table is about to double to 4 MiB.
TEST_F(MemoryCap, ATableThatCannotGrowEndsItWithAMessage) {
  RedisServer doomed{ae_server};
  const Peer peer{doomed.port()};
  const auto fill = [&](int key, int end) {
    while (key < end) {
      std::string request = "MSET";
      for (int i = 0; i < 1'000; ++i) request += " " + std::to_string(key++) + " v";
      if (!peer.answers(request + "\n", "+OK\r\n")) return false;
    }
    return true;
  };
  ASSERT_TRUE(fill(0, 100'000));
  const rlim_t pages =
      std::stoul(contents_of("/proc/" + std::to_string(doomed.process().pid()) + "/statm"));
  limit(doomed, RLIMIT_AS, pages * static_cast<rlim_t>(getpagesize()) + (rlim_t{3} << 20U));
  ASSERT_FALSE(fill(100'000, 200'000));
  EXPECT_EQ(doomed.process().finish(SIGTERM), 1);
  EXPECT_THAT(doomed.log(), HasSubstr("out of memory"));
}

TEST_F(MemoryCap, TenThousandIdleClientsFit) {
  if (raise_descriptor_limit(10'200) < 10'200) GTEST_SKIP() << "ulimit -Hn is below 10200";
  std::deque<Peer> peers;
  for (int i = 0; i < 10'000; ++i) ASSERT_TRUE(is_served(peers.emplace_back(server.port()))) << i;
}

}  // namespace
}  // namespace ae::test
