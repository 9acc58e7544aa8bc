// ae-server beside Redis 7.0, and under real clients.
#include <gmock/gmock.h>
#include <hiredis/hiredis.h>

#include <algorithm>
#include <sstream>

#include "conformance/resp/streams.hpp"
#include "real_pollers/pollers.hpp"
#include "tests/resp/ae_server.hpp"

namespace ae::test {
namespace {

using namespace std::literals;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

const std::filesystem::path clients_folder = source_folder / "tests/resp/clients";

// ---- Beside Redis 7.0 ---------------------------------------------------------------------------

class BesideRedis : public testing::Test {
 protected:
  void SetUp() override {
    if (!redis.log().contains("Redis version=7.0.")) {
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
      sim::Choices choices{++seed};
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
  const std::filesystem::path modules = source_folder / "build/packages/node-clients/node_modules";
  if (!exists(modules)) GTEST_SKIP() << "./run test installs them, given Node.js";
  EXPECT_EQ(output_of({"env", "NODE_PATH=" + modules.string(), "node",
                       clients_folder / "node_clients.js", port}),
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

}  // namespace
}  // namespace ae::test
