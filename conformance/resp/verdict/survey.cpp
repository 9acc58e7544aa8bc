#include "conformance/resp/verdict/survey.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/resp/cases/built_in.hpp"
#include "conformance/resp/cases/keys.hpp"
#include "conformance/resp/replies.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::conformance {
namespace {

const std::string key{blank_mark};

Case question(std::vector<Request> requests) {
  return modelled(
      {.name = "survey", .requests = std::move(requests), .aim = Rule::alive, .pipelined = false});
}

// The value of one field of a reply to INFO.
std::string field(std::string_view info, const std::string& name) {
  const std::size_t at = info.find("\n" + name + ":");
  if (at == std::string_view::npos) return {};
  info.remove_prefix(at + name.size() + 2);
  return sim::printable(info.substr(0, info.find_first_of("\r\n")), 32);
}

// The simplest use of each command that only the clauses about commands need.
std::vector<Words> uses_of_other_commands() {
  return {{"APPEND", key, "a"},
          {"DECR", key},
          {"DECRBY", key, "1"},
          {"EXISTS", key},
          {"EXPIRE", key, "100"},
          {"INCR", key},
          {"INCRBY", key, "1"},
          {"MSET", key, "a"},
          {"PERSIST", key},
          {"PEXPIRE", key, "100000"},
          {"PEXPIREAT", key, "10000000000000"},
          {"PTTL", key},
          {"QUIT"},
          {"STRLEN", key},
          {"TTL", key},
          {"TYPE", key}};
}

}  // namespace

// An empty string for each that got none.
Words Survey::replies_to(const std::vector<Words>& commands) {
  std::vector<Request> requests;
  for (const Words& command : commands) requests.push_back(multibulk(command));
  const Observation seen = examiner_.observe(question(std::move(requests)), plan_.timeout);
  Words replies;
  for (const Answer& answer : seen.answers) {
    const auto whole = split_replies(answer.bytes, Spelling::any_allowed).whole;
    replies.assign(whole.begin(), whole.end());
  }
  replies.resize(commands.size());
  return replies;
}

bool Survey::is_right_about(std::vector<Request> requests) {
  const Difference difference = examiner_.examine(question(std::move(requests)), plan_.timeout);
  return difference.kind == Difference::Kind::none;
}

// A command is lacking if its simplest use gets an error or no reply. A wrong one is for the cases.
void Survey::probe(const std::string& command, const std::vector<Words>& use) {
  const bool could_leave_a_key = writes_keys(multibulk(use.back())) && !abilities_.has("DEL");
  if (could_leave_a_key && !plan_.disposable) return;
  const std::string reply = replies_to(use).back();
  if (!reply.empty() && !is_error(reply)) return;
  abilities_.lacking.insert(command);
  if (command == "DEL") server_.stop_deleting();
}

void Survey::find_databases() {
  if (replies_to({{"PING"}}).front() != "+PONG\r\n") {
    throw Unresponsive("it does not answer PING on a second connection");
  }
  probe("INFO", {{"INFO", "keyspace"}});
  probe("DBSIZE", {{"DBSIZE"}});
  probe("SELECT", {{"SELECT", "0"}});
  if (!abilities_.has("SELECT")) return;
  for (const std::size_t most : {17U, 1024U}) {
    std::vector<Words> commands;
    for (std::size_t i = 0; i < most; ++i) commands.push_back({"SELECT", std::to_string(i)});
    const Words replies = replies_to(commands);
    const auto refused =
        std::ranges::find_if(replies, [](auto& reply) { return reply != "+OK\r\n"; });
    abilities_.databases =
        static_cast<std::size_t>(std::max<std::ptrdiff_t>(refused - replies.begin(), 1));
    if (abilities_.databases < most) break;
  }
}

std::optional<std::string> Survey::place_of_any_key(std::size_t databases) {
  if (!abilities_.lacking.contains("DBSIZE")) {
    std::vector<Words> commands{{"DBSIZE"}};
    for (std::size_t i = 1; i < std::min(databases, abilities_.databases); ++i) {
      commands.insert(commands.end(), {{"SELECT", std::to_string(i)}, {"DBSIZE"}});
    }
    const Words replies = replies_to(commands);
    for (std::size_t i = 0; i < replies.size(); i += 2) {
      if (replies[i].starts_with(':') && number_in(replies[i]) != 0) {
        return fmt::format("database {}", i / 2);
      }
    }
  }
  if (abilities_.lacking.contains("INFO")) return std::nullopt;
  const std::string keyspace = replies_to({{"INFO", "keyspace"}}).front();
  for (const std::string_view line : sim::split(keyspace, "\n")) {
    const std::size_t at = line.find(":keys=");
    if (line.starts_with("db") && at != line.npos && !line.substr(at).starts_with(":keys=0")) {
      return "database " + sim::printable(line.substr(2, at - 2), 20);
    }
  }
  return std::nullopt;
}

// A node of a cluster serves only some slots, and no command may have keys in two of them.
void Survey::find_slot() {
  for (int tries = 0; tries < 255; ++tries) {
    const std::string reply = replies_to({{"GET", key}}).front();
    if (!reply.starts_with("-MOVED") && !reply.starts_with("-CLUSTERDOWN")) break;
    abilities_.is_cluster = true;
    server_.change_slot();
  }
  probe("GET", {{"GET", key}});
  probe("MGET", {{"MGET", key, key}});
  if (!abilities_.has("MGET")) return;
  abilities_.is_cluster |= is_error(replies_to({{"MGET", "{a}" + key, "{b}" + key}}).front());
}

void Survey::find_mirror() {
  for (const Mirror mirror : {Mirror::echo, Mirror::ping, Mirror::set_and_get}) {
    if (mirror == Mirror::set_and_get) {
      probe("DEL", {{"DEL", key}});
      if (!abilities_.has("DEL") && !plan_.disposable) return;
    }
    std::vector<Request> requests;
    reflect(requests, "word", mirror);
    if (is_right_about(std::move(requests))) {
      abilities_.mirror = mirror;
      return;
    }
  }
}

void Survey::find_name() {
  if (!abilities_.has("INFO")) return;
  const std::string info = replies_to({{"INFO", "server"}}).front();
  std::string& name = abilities_.name;
  for (const char* maker : {"redis", "valkey"}) {
    const std::string number = field(info, fmt::format("{}_version", maker));
    if (!number.empty()) name = fmt::format("{}_version {}", maker, number);
  }
  if (const std::string own = field(info, "server_name"); !own.empty()) {
    name = fmt::format("{}{}{}", own, name.empty() ? "" : ", ", name);
  }
}

void Survey::find_flush() {
  for (const std::string command : {"FLUSHDB", "FLUSHALL"}) {
    probe(command, {{command}});
    if (!abilities_.has(command) || (command == "FLUSHDB" && abilities_.databases > 1)) continue;
    if (is_right_about(
            {multibulk({"SET", key, "a"}), multibulk({command}), multibulk({"GET", key})})) {
      abilities_.can_be_emptied = true;
      server_.empty_with(command);
    }
  }
}

void Survey::find_commands() {
  find_name();
  find_slot();
  probe("ECHO", {{"ECHO", "a"}});
  probe("HELLO", {{"HELLO", "3"}});
  find_mirror();
  if (plan_.wire_only) {
    std::set<std::string>& unasked = abilities_.unasked;
    unasked = {"DBSIZE", "DEL", "DISCARD", "EXEC", "FLUSHALL", "FLUSHDB", "MULTI", "SELECT"};
    for (const Words& use : uses_of_other_commands()) unasked.insert(use.front());
    if (abilities_.mirror != Mirror::set_and_get) unasked.insert("SET");
    return;
  }
  probe("DEL", {{"DEL", key}});
  probe("SET", {{"SET", key, "a"}});
  if (plan_.disposable) find_flush();
  for (const Words& use : uses_of_other_commands()) probe(use.front(), {use});
  probe("MULTI", {{"MULTI"}});
  for (const char* end : {"EXEC", "DISCARD"}) probe(end, {{"MULTI"}, {end}});
}

}  // namespace ae::conformance
