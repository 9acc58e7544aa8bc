// ae-server and its append-only file, on a real disk.
#include <gmock/gmock.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <cstring>
#include <deque>
#include <fstream>
#include <sstream>

#include "conformance/resp/streams.hpp"
#include "tests/resp/ae_server.hpp"

namespace ae::test {
namespace {

using namespace std::literals;
using conformance::as_multibulk;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

class AppendOnly : public testing::Test {
 protected:
  RedisServer start(const std::string& program = ae_server) {
    return RedisServer{program, {"--appendonly", "yes", "--dir", folder.path()}};
  }

  // Starts it through a line of shell, in which "$@" is the command.
  std::string through_shell(const std::string& line) {
    const auto script =
        folder.write("start.sh", "#!/bin/sh\nset -- '" + ae_server + "' \"$@\"\n" + line);
    permissions(script, std::filesystem::perms::owner_all);
    return script;
  }

  static void compact(const RedisServer& server) {
    ASSERT_THAT(all_replies(server, "BGREWRITEAOF\n"), HasSubstr("rewriting started"));
    ASSERT_TRUE(eventually(
        [&] { return all_replies(server, "INFO\n").contains("aof_rewrite_in_progress:0"); }));
    ASSERT_THAT(all_replies(server, "INFO\n"), HasSubstr("aof_last_bgrewrite_status:ok"));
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
  {
    const RedisServer server = start();
    all_replies(server, "SET a 1 EX 1000\n");
    compact(server);
    all_replies(server, "MULTI\nINCR a\nSELECT 3\nMSET b 2 c 3\nEXEC\nDEL c\n");
  }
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

// The draft may be what leaves no room for the copy.
TEST_F(AppendOnly, AnOldDraftIsRemovedBeforeATornTailIsKept) {
  ASSERT_EQ(folder.write(file.filename(), "*3\r"), file);
  const auto draft = folder.write("appendonly.aof.compacting", "left by a crash");
  std::filesystem::create_directory(file.string() + ".torn-1");
  EXPECT_EQ(fail_to_start().status, 1);
  EXPECT_FALSE(exists(draft));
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
  EXPECT_EQ(fail_to_start().status, 1);
  compact(first);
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

TEST_F(AppendOnly, ClosedStandardDescriptorsNeverBecomeIt) {
  const std::string program = through_shell(R"(exec "$@" <&- >&- 2>&-)");
  const auto start_closed = [&](std::uint16_t port) {
    return Background{{program, "--port", std::to_string(port), "--poller", "poll", "--appendonly",
                       "yes", "--dir", folder.path()},
                      "/dev/null"};
  };
  const std::uint16_t port = free_port();
  Background first = start_closed(port);
  ASSERT_TRUE(eventually([&] { return exists(file); }));  // by which time it is listening
  ASSERT_TRUE(Peer{port}.answers("INCR n\n", ":1\r\n"));
  EXPECT_EQ(start_closed(0).finish(), 1);
  EXPECT_EQ(first.finish(SIGTERM), 0);
  EXPECT_EQ(count_of(start(), "n"), 1);
}

TEST_F(AppendOnly, NothingIsAcknowledgedOnceItHasBeenReplaced) {
  RedisServer server = start();
  const Peer peer{server.port()};
  ASSERT_TRUE(peer.answers("INCR n\n", ":1\r\n"));
  const std::filesystem::path copy = folder.write("x", contents_of(file));
  ASSERT_TRUE(peer.answers("INCR n\n", ":2\r\n"));
  rename(copy, file);
  EXPECT_FALSE(peer.answers("SET after 1\n", "+OK\r\n"));
  EXPECT_EQ(server.process().finish(), 1);
  EXPECT_THAT(server.log(),
              HasSubstr("every acknowledged write is in " + file.string() + ".rescued-1"));
  EXPECT_THAT(start().log(), HasSubstr("Found " + file.string() + ".rescued-1"));
  EXPECT_EQ(count_of(start(), "n"), 1);
  std::filesystem::rename(file.string() + ".rescued-1", file);
  EXPECT_EQ(count_of(start(), "n"), 2);
}

TEST_F(AppendOnly, ItIsWrittenAgainIfItIsRemovedJustBeforeTheEnd) {
  RedisServer server = start();
  all_replies(server, "INCR n\n");
  remove(file);
  EXPECT_EQ(server.process().finish(SIGTERM), 0);
  EXPECT_THAT(server.log(), HasSubstr("was removed, and has been written again"));
  EXPECT_EQ(count_of(start(), "n"), 1);
}

// The blocks of a removed file are not free until it is closed, and the disk may have no others.
TEST_F(AppendOnly, TheOldFileIsClosedBeforeTheDataIsWrittenAgain) {
  RedisServer server = start();
  all_replies(server, "INCR n\n");
  const Descriptor<RealSystem> events{real_system, inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  ASSERT_GE(inotify_add_watch(events.get(), folder.path().c_str(), IN_CLOSE_WRITE | IN_MODIFY), 0);
  remove(file);
  ASSERT_EQ(server.process().finish(SIGTERM), 0);
  std::array<char, 4096> bytes{};
  ASSERT_TRUE(real_system.read(events.get(), bytes));
  inotify_event first{};
  std::memcpy(&first, bytes.data(), sizeof first);
  EXPECT_EQ(first.mask, IN_CLOSE_WRITE);
}

TEST_F(AppendOnly, ItNamesACommandOfRedissThatItLacks) {
  ASSERT_EQ(folder.write(file.filename(), as_multibulk({"UNLINK", "key"})), file);
  EXPECT_THAT(fail_to_start().output, HasSubstr(R"(never writes, "UNLINK")"));
}

TEST_F(AppendOnly, ItsSizeFollowsTheData) {
  {
    const RedisServer server = start();
    const Peer peer{server.port()};
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      ASSERT_TRUE(fill(peer, 0, 1'000, std::string(500, letter)));
      EXPECT_LT(file_size(file), 7'000'000);
    }
  }
  EXPECT_EQ(all_replies(start(), "DBSIZE\nGET 999\n"),
            ":1000\r\n$500\r\n" + std::string(500, 'z') + "\r\n+OK\r\n");
}

TEST_F(AppendOnly, WhatWasFlushedNeedsNoMemoryAtTheNextStart) {
#ifdef AE_INSTRUMENTED
  GTEST_SKIP() << "a sanitizer reserves more than the cap";
#endif
  {
    const RedisServer server = start();
    const Peer peer{server.port()};
    ASSERT_TRUE(fill(peer, 0, 10'000, std::string(4'000, 'v')));
    ASSERT_TRUE(peer.answers("FLUSHALL\nINCR n\n", "+OK\r\n:1\r\n"));
  }
  EXPECT_LT(file_size(file), 1'000);
  EXPECT_EQ(count_of(start(through_shell(R"(ulimit -v 30000; exec "$@")")), "n"), 1);
}

TEST_F(AppendOnly, CompactingKeepsALinkAndThePermissions) {
  using std::filesystem::perms;
  const TemporaryFolder elsewhere;
  const auto target = elsewhere.write("data", "");
  const perms given = perms::owner_read | perms::owner_write | perms::group_read;
  permissions(target, given);
  create_symlink(target, file);
  const RedisServer server = start();
  all_replies(server, repeated("INCR n\n", 100));
  compact(server);
  EXPECT_TRUE(is_symlink(file));
  EXPECT_EQ(status(target).permissions(), given);
  EXPECT_LT(file_size(target), 200);
  EXPECT_EQ(count_of(server, "n"), 100);
}

TEST_F(AppendOnly, ItSaysWhatDataItFindsAndDoesNotLoad) {
  const auto log_without_the_file = [&] {
    return RedisServer{ae_server, {"--dir", folder.path()}}.log();
  };
  EXPECT_THAT(log_without_the_file(), Not(HasSubstr("Found")));
  const std::string snapshot = folder.write("dump.rdb", "REDIS0010");
  EXPECT_THAT(log_without_the_file(), HasSubstr("Found " + snapshot));
  EXPECT_THAT(start().log(), HasSubstr("Found " + snapshot));
  EXPECT_THAT(log_without_the_file(), HasSubstr("add --appendonly yes"));

  std::filesystem::rename(snapshot, file);
  const Finished run = fail_to_start();
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, HasSubstr("a snapshot in Redis's RDB format"));
}

}  // namespace
}  // namespace ae::test
