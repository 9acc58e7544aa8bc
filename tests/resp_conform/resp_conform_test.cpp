// resp-conform as its users run it, against packaged servers that each test starts for itself.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <sstream>

#include "tests/support/servers.hpp"

namespace ae::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

const std::string redis_7_0 = "redis-check-rdb";

Finished run_on(std::string program, const char* port_option, std::uint16_t port, Words arguments) {
  arguments.insert(arguments.begin(), {std::move(program), port_option, std::to_string(port)});
  return run_program(arguments);
}

Finished judge(std::uint16_t port, Words arguments = {}) {
  arguments.emplace_back("--verbose");
  return run_on(build_folder / "bin/resp-conform", "--port", port, std::move(arguments));
}

std::string cli(const RedisServer& server, Words command) {
  return run_on("redis-cli", "-p", server.port(), std::move(command)).output;
}

// The ids in the report's table that bear this label.
Words marked(const Finished& run, const std::string& label) {
  Words ids;
  std::istringstream lines{run.output};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(label + "  ")) std::istringstream{line.substr(8)} >> ids.emplace_back();
  }
  return ids;
}

std::string reproducer(const Finished& run, const std::string& id) {
  const std::size_t begin = run.output.find("{\"name\"", run.output.find(id + " (MUST): "));
  if (begin == std::string::npos) return {};
  return run.output.substr(begin, run.output.find('\n', begin) - begin);
}

Finished judge_cases(const RedisServer& server, const std::string& cases, Words arguments = {}) {
  const TemporaryFolder folder;
  arguments.insert(arguments.end(), {"--cases", folder.write("cases.jsonl", cases)});
  return judge(server.port(), arguments);
}

TEST(RespConform, PassesRedis70AndLeavesItEmpty) {
  const RedisServer server{redis_7_0};
  const TemporaryFolder reports;
  const Finished run = judge(
      server.port(), {"--strict", "--streams", "100", "--json", reports.path() / "report.json",
                      "--junit", reports.path() / "report.xml"});
  EXPECT_EQ(run.status, 0) << run.output;
  EXPECT_THAT(run.output, HasSubstr("redis_version 7.0."));
  EXPECT_THAT(run.output, HasSubstr("27 passed, 2 allowed"));
  EXPECT_THAT(run.output, HasSubstr("Conforms strictly."));
  EXPECT_THAT(contents_of(reports.path() / "report.json"), HasSubstr(R"("tool": "resp-conform")"));
  EXPECT_THAT(contents_of(reports.path() / "report.xml"), HasSubstr(R"(tests="29" failures="0")"));
  EXPECT_THAT(run.output, HasSubstr("other data could be reached; --disposable"));
  EXPECT_THAT(cli(server, {"INFO", "keyspace"}), Not(HasSubstr("keys=")));
  EXPECT_THAT(cli(server, {"INFO", "commandstats"}), Not(HasSubstr("flush")));
}

TEST(RespConform, PassesOurServer) {
  const RedisServer server{build_folder / "bin/ae-server"};
  const Finished run = judge(server.port(), {"--strict", "--disposable", "--streams", "50"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.output, HasSubstr("(ae-server, "));
  EXPECT_THAT(run.output, HasSubstr("Conforms strictly."));
}

TEST(RespConform, FindsTheStallOfRedis88) {
  const auto program = source_folder / "build/packages/redis-server-8.8.0/bin/redis-server";
  if (!exists(program)) GTEST_SKIP() << "./run test installs " << program;
  const RedisServer server{program};
  const Finished run = judge(server.port(), {"--clause", "SPLIT-2", "--streams", "1"});
  EXPECT_EQ(run.status, 1);
  ASSERT_EQ(marked(run, "FAIL"), Words{"SPLIT-2"}) << run.output;
  EXPECT_THAT(run.output, HasSubstr("it stalls where \"-ERR Protocol error: invalid bulk length"));

  const std::string shrunk = reproducer(run, "SPLIT-2");
  EXPECT_THAT(shrunk, testing::ContainsRegex(R"("send":\["[^"]*","[^"]*"\])")) << "two pieces";
  EXPECT_EQ(judge_cases(server, shrunk, {"--timeout", "100"}).status, 1);
  EXPECT_EQ(judge_cases(RedisServer{redis_7_0}, shrunk).status, 0);

  const TemporaryFolder folder;
  const std::string known = folder.write("known", "split-2\r\n");
  EXPECT_EQ(judge_cases(server, shrunk, {"--known", known, "--timeout", "100"}).status, 0);
}

TEST(RespConform, LeavesOutWhatNeedsACommandThatTheServerLacks) {
  const RedisServer server{redis_7_0, {"--rename-command", "MULTI", "", "--databases", "1"}};
  const Finished run =
      judge(server.port(), {"--streams", "50", "--clause", "CMD-3", "--clause", "CMD-4"});
  EXPECT_EQ(run.status, 0) << run.output;
  EXPECT_EQ(marked(run, "n/a"), Words{"CMD-3"});
  EXPECT_THAT(run.output, HasSubstr("lacks DISCARD EXEC MULTI; one database"));
}

const std::string ping = R"({"name":"p","send":"PING\n","reply":"+PONG\r\n","closed":false})";

TEST(RespConform, TakesAPasswordAndAUnixSocket) {
  const TemporaryFolder folder;
  const std::string socket = folder.path() / "s";
  const RedisServer server{redis_7_0,
                           {"--requirepass", "open sesame", "--unixsocket", socket, "--user", "ann",
                            "on", ">hers", "+@all", "~*"}};
  const std::string judge = build_folder / "bin/resp-conform";
  const std::string cases = folder.write("cases", ping);
  const std::string file = folder.write("password", "\xEF\xBB\xBFopen sesame\r\n");
  EXPECT_EQ(
      run_program({judge, "--socket", socket, "--cases", cases, "--password-file", file}).status,
      0);
  EXPECT_EQ(run_program({"env", "RESP_CONFORM_PASSWORD=hers", judge, "--socket", socket, "--cases",
                         cases, "--user", "ann"})
                .status,
            0);

  for (const auto& [text, message] : {std::pair{"open sesame \n", "ends with white space"},
                                      std::pair{"\xFF\xFEo", "save it as UTF-8"}}) {
    const std::string mistaken = folder.write("mistaken", text);
    EXPECT_THAT(judge_cases(server, ping, {"--password-file", mistaken}).output,
                HasSubstr(message));
  }

  const RedisServer without_auth{redis_7_0, {"--rename-command", "AUTH", ""}};
  const Finished refused = judge_cases(without_auth, ping, {"--password-file", file});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.output, Not(HasSubstr("sesame")));
}

TEST(RespConform, StartsAServerAgainWhenItDiesAndEndsItAfterwards) {
  const TemporaryFolder folder;
  const std::string socket = folder.path() / "s";
  const std::string fatal = R"({"name":"f","send":"SHUTDOWN\n","reply":"","closed":true})";
  const Finished run =
      run_program({build_folder / "bin/resp-conform", "--socket", socket, "--disposable",
                   "--verbose", "--cases", folder.write("cases", fatal + "\n" + ping), "--start",
                   "exec bash -c 'exec -a redis-server redis-check-rdb --port 0 --save \"\" "
                   "--unixsocket \"$0\"' '" +
                       socket + "'"});
  EXPECT_EQ(marked(run, "FAIL"), Words{"ALIVE-1"}) << run.output;
  EXPECT_THAT(run.output, HasSubstr("it exits with status 0"));
  EXPECT_THAT(marked(run, "ok"), testing::Contains("WIRE-2"));
  EXPECT_NE(run_program({"redis-cli", "-s", socket, "PING"}).status, 0);

  const RedisServer other{redis_7_0};
  EXPECT_THAT(judge(other.port(), {"--start", "true"}).output, HasSubstr("is taken already"));
  EXPECT_THAT(judge(free_port(), {"--start", "exit 7"}).output, HasSubstr("exits with status 7"));
}

TEST(RespConform, NamesEachWayInWhichAnAnswerIsWrong) {
  const RedisServer server{redis_7_0};
  for (const auto& [fields, verdict] : std::vector<std::pair<std::string, std::string>>{
           {R"("send":"PING\n","reply":"+OK\r\n","closed":false)", R"("+PONG\r\n" in place of)"},
           {R"("send":"PING\nPING\n","reply":"+PONG\r\n","closed":false)", "it also sends"},
           {R"("send":"PING\n","reply":"","closed":false)", "it also sends"},
           {R"("send":"PING","reply":"+PONG\r\n","closed":false)", "it stalls where"},
           {R"("send":"PING\n","reply":"+PONG\r\n","closed":true)", "leaves the connection open"},
           {R"("send":"QUIT\n","reply":"+OK\r\n","closed":false)", "it closes the connection"},
           {R"("send":"GET\n","reply":"-WRONGTYPE x\r\n","closed":false)", "FAIL     CMD-1"},
           {R"("send":"GET\n","reply":"-ERR other words\r\n","closed":false)", "warn     ERROR-3"},
           {R"("send":"SHUTDOWN NOSAVE\n","reply":"","closed":true)", "FAIL     ALIVE-1"}}) {
    const Finished run = judge_cases(server, R"({"name":"case",)" + fields + "}",
                                     {"--strict", "--disposable", "--timeout", "100"});
    EXPECT_EQ(run.status, 1) << fields;
    EXPECT_THAT(run.output, HasSubstr(verdict));
  }
}

TEST(RespConform, ReadsCasesAsPeopleSaveThemAndNamesAMistake) {
  const RedisServer server{redis_7_0};
  const std::string echo =
      R"({"name":"e","send":["ECHO ","\u00ff\n"],"reply":"$1\r\nÿ\r\n","closed":false})";
  EXPECT_EQ(judge_cases(server, "\xEF\xBB\xBF\r\n" + echo + "\r\n \r\n" + echo).status, 0);
  EXPECT_THAT(judge_cases(server, echo + "\r" + echo + "\r").output, HasSubstr(" 2 cases"));
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "holds no case"},
           {"\xFF\xFE{", "save it as UTF-8"},
           {echo + "\r\n{", "line 2: column 2: syntax error"},
           {R"({"name":"e","send":"","reply":""})", "'closed' not found"},
           {R"({"name":"e","send":"\u0100","reply":"","closed":false})", "stands for no byte"}}) {
    const Finished run = judge_cases(server, text);
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.output, HasSubstr(message));
  }
}

TEST(RespConform, NeverWritesAReportOverItsCases) {
  const RedisServer server{redis_7_0};
  const TemporaryFolder folder;
  const std::string file = folder.write("cases.jsonl", ping);
  EXPECT_EQ(judge(server.port(), {"--cases", file, "--json", file}).status, 2);
  EXPECT_EQ(contents_of(file), ping);
}

TEST(RespConform, RefusesAServerThatHoldsDataAndChangesNothing) {
  for (const char* database : {"0", "15", "1500"}) {
    const RedisServer server{redis_7_0, {"--databases", "2000"}};
    cli(server, {"-n", database, "SET", "precious", "1"});
    const Finished run = judge(server.port());
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.output, HasSubstr("holds data"));
    EXPECT_EQ(cli(server, {"-n", database, "GET", "precious"}), "1\n");
  }
}

// Returns once it has written a key.
void start_a_long_run(std::optional<Background>& run, const RedisServer& server,
                      const std::filesystem::path& log) {
  run.emplace(Words{build_folder / "bin/resp-conform", "--port", std::to_string(server.port()),
                    "--streams", "100000", "--clause", "CMD-4"},
              log);
  while (run->is_running() && !cli(server, {"INFO", "commandstats"}).contains("cmdstat_del")) {
  }
}

TEST(RespConform, StopsWhenOthersWriteAndLeavesTheirKeys) {
  for (const char* database : {"0", "9"}) {
    const RedisServer server{redis_7_0};
    const TemporaryFolder folder;
    std::optional<Background> run;
    start_a_long_run(run, server, folder.path() / "log");
    cli(server, {"-n", database, "SET", "k", "precious"});
    EXPECT_EQ(run->finish(), 2);
    EXPECT_THAT(contents_of(folder.path() / "log"), HasSubstr(std::string{"database "} + database));
    EXPECT_EQ(cli(server, {"-n", database, "GET", "k"}), "precious\n");
    EXPECT_THAT(cli(server, {"INFO", "commandstats"}), Not(HasSubstr("flush")));
  }
}

TEST(RespConform, RemovesItsKeysWhenInterrupted) {
  const RedisServer server{redis_7_0};
  const TemporaryFolder folder;
  std::optional<Background> run;
  start_a_long_run(run, server, folder.path() / "log");
  EXPECT_EQ(run->finish(SIGINT), 2);
  EXPECT_THAT(contents_of(folder.path() / "log"), HasSubstr("interrupted"));
  EXPECT_THAT(cli(server, {"INFO", "keyspace"}), Not(HasSubstr("keys=")));
}

TEST(RespConform, TouchesNoKeyOfAServerThatHidesItsData) {
  const RedisServer server{redis_7_0,
                           {"--rename-command", "DBSIZE", "", "--rename-command", "INFO", ""}};
  cli(server, {"MSET", "a", "1", "k", "2", "n", "3"});
  EXPECT_EQ(judge(server.port(), {"--streams", "50", "--clause", "CMD-4"}).status, 0);
  for (const std::string& request : Words{"flushall", "SWAPDB 0 1", "DEL k", "DEL 'k'"}) {
    judge_cases(server,
                R"({"name":"c","reply":"+OK\r\n","closed":false,"send":")" + request + R"(\n"})");
  }
  EXPECT_EQ(cli(server, {"MGET", "a", "k", "n"}), "1\n2\n3\n");
}

TEST(RespConform, PausesWhereACaseSaysAndPrintsThePause) {
  const RedisServer server{redis_7_0};
  const std::string start = R"({"name":"p","send":["SET a 1 PX 50\n",60,"EXISTS a\n"],)";
  EXPECT_EQ(judge_cases(server, start + R"("reply":"+OK\r\n:0\r\n","closed":false})").status, 0);
  const std::string wrong = start + R"("reply":"+OK\r\n:1\r\n","closed":false})";
  EXPECT_THAT(reproducer(judge_cases(server, wrong), "CMD-2"), HasSubstr(R"(50\r\n",60,"*2)"));
}

TEST(RespConform, RefusesWhatIsNoCaseInAFewPrintableWords) {
  const RedisServer server{redis_7_0};
  const std::string start = R"({"name":"a","reply":"","closed":false,"send":)";
  std::string wide = "{";
  for (int key = 0; key < 40'000; ++key) wide += '"' + std::to_string(key) + "\":0,";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {start + std::string(200'000, '[') + std::string(200'000, ']') + "}", "out of place"},
           {start + "[{}]}", "out of place"},
           {start + R"({"join":[1000000000000,"a"]}})", "more than 32 MiB"},
           {start + R"("a","connections":0})", "from 1 to 256"},
           {wide + R"("name":"a"})", "'0' is unknown"},
           {start + R"("","send":""})", "'send' is unknown or repeated"},
           {R"({"\u001b[2J\nPASS":0})", R"(\x1b[2J\nPASS)"},
           {R"({"name":")" + std::string(900'000, 'a'), "missing closing quote"},
           {start + R"([10001,"a"]})", "one pause, of 1 to 10000"},
           {start + R"([1,"a",1,"a"]})", "one pause"},
           {start + R"(["a",1]})", "nothing is sent after"}}) {
    const Finished run = judge_cases(server, text);
    EXPECT_EQ(run.status, 2) << message;
    ASSERT_LT(run.output.size(), 1000U) << message;
    EXPECT_THAT(run.output, HasSubstr(message));
  }
}

TEST(RespConform, KeepsTheNameOfACaseAsText) {
  const std::string failing =
      R"({"name":"b\u001b[2J\nPASS forged","send":"PING\n","reply":"+X\r\n","closed":false})";
  const Finished run =
      judge_cases(RedisServer{redis_7_0},
                  R"({"name":"a")" + failing.substr(failing.find(',')) + "\n" + failing);
  EXPECT_THAT(run.output, HasSubstr(R"(also failing: "b\x1b[2J\nPASS forged")"));
  EXPECT_THAT(run.output, Not(testing::ContainsRegex("\x1b|\nPASS")));
}

TEST(RespConform, SaysWhyItCannotJudge) {
  const RedisServer locked{redis_7_0, {"--requirepass", "test"}};
  for (const auto& [run, message] :
       {std::pair{judge(locked.port()), "NOAUTH"}, {judge(0), "--port"}}) {
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.output, HasSubstr(message));
  }
}

}  // namespace
}  // namespace ae::test
