// The commands about the connection and the server: what clients send before their real work.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <utility>
#include <vector>

#include "resp/store/command_table.hpp"

namespace ae::resp {
namespace {

// Clients choose their features by it.
constexpr std::string_view redis_version = "7.0.15";

// ---- The connection -----------------------------------------------------------------------------

void echo(const Call& call) { call.reply.bulk(call.request[1]); }

void ping(const Call& call) {
  if (call.request.size() > 2) return call.reply.error("ERR " + wrong_arity("ping"));
  call.request.size() == 2 ? echo(call) : call.reply.simple("PONG");
}

void select_database(const Call& call) {
  const auto index = call.integer(call.request[1]);
  if (!index) return;
  if (!std::in_range<std::int32_t>(*index)) {
    return call.reply.error(
        "ERR value is out of range, value must between -2147483648 and 2147483647");
  }
  if (*index < 0 || *index >= std::ssize(call.store.databases)) {
    return call.reply.error("ERR DB index is out of range");
  }
  call.session.database = static_cast<DatabaseIndex>(*index);
  call.reply.ok();
}

// Replies only if it fails.
bool set_name(const Call& call, std::string_view name) {
  if (!std::ranges::all_of(name, [](char byte) { return byte >= '!' && byte <= '~'; })) {
    call.reply.error("ERR Client names cannot contain spaces, newlines or special characters.");
    return false;
  }
  call.session.name = name.empty() ? nullptr : std::make_unique<std::string>(name);
  return true;
}

// Replies only if it fails. As in a Redis without passwords, any will do for the default user.
bool apply_hello_options(const Call& call) {
  for (Request rest = call.request.subspan(2); !rest.empty();) {
    if (is_option(rest[0], "auth") && rest.size() >= 3) {
      if (rest[1] != "default") {
        call.reply.error("WRONGPASS invalid username-password pair or user is disabled.");
        return false;
      }
      rest = rest.subspan(3);
    } else if (is_option(rest[0], "setname") && rest.size() >= 2) {
      if (!set_name(call, rest[1])) return false;
      rest = rest.subspan(2);
    } else {
      call.reply.error(fmt::format("ERR Syntax error in HELLO option '{}'", up_to_nul(rest[0])));
      return false;
    }
  }
  return true;
}

void hello(const Call& call) {
  ReplyWriter& reply = call.reply;
  if (call.request.size() > 1) {
    const auto version = parse_integer(call.request[1]);
    if (!version) return reply.error("ERR Protocol version is not an integer or out of range");
    if (*version != 2 && *version != 3) return reply.error("NOPROTO unsupported protocol version");
    if (!apply_hello_options(call)) return;
    call.session.protocol = static_cast<Protocol>(*version);
    reply.switch_to(call.session.protocol);
  }
  reply.map(7);
  for (const auto word : words("server", "redis", "version", redis_version, "proto")) {
    reply.bulk(word);
  }
  reply.integer(static_cast<int>(call.session.protocol));
  reply.bulk("id");
  reply.integer(call.session.id);
  for (const auto word : words("mode", "standalone", "role", "master", "modules")) reply.bulk(word);
  reply.array(0);
}

void client_id(const Call& call) { call.reply.integer(call.session.id); }

void client_getname(const Call& call) {
  call.session.name ? call.reply.bulk(*call.session.name) : call.reply.null();
}

void client_setname(const Call& call) {
  if (set_name(call, call.request[2])) call.reply.ok();
}

// ---- The server ---------------------------------------------------------------------------------

void config_get(const Call& call) {
  std::map<const Setting*, std::string_view> spellings;  // Redis repeats a name as it was asked for
  for (const std::string_view word : call.request.subspan(2)) {
    const std::string pattern{up_to_nul(word)};
    const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
    for (const Setting& setting : call.store.status.settings) {
      if (is_glob ? fnmatch(pattern.c_str(), setting.name, FNM_CASEFOLD) == 0
                  : equals_ignoring_case(word, setting.name)) {
        spellings.emplace(&setting, is_glob ? setting.name : word);
      }
    }
  }
  call.reply.map(spellings.size());
  for (const auto& [setting, spelling] : spellings) {
    call.reply.bulk(spelling);
    call.reply.bulk(setting->value);
  }
}

bool is_compacting(const Store& store) {
  return store.snapshot || store.status.compaction_requested;
}

void bgrewriteaof(const Call& call) {
  if (!call.store.journal.enabled()) {
    return call.reply.error("ERR there is no append-only file without --appendonly yes");
  }
  if (is_compacting(call.store)) {
    return call.reply.error("ERR Background append only file rewriting already in progress");
  }
  call.store.status.compaction_requested = true;
  call.reply.simple("Background append only file rewriting started");
}

std::string persistence_lines(const Store& store) {
  const Status& status = store.status;
  return fmt::format(
      "loading:0\r\naof_enabled:{:d}\r\naof_rewrite_in_progress:{:d}\r\naof_rewrite_scheduled:0\r\n"
      "aof_last_bgrewrite_status:{}\r\naof_rewrites:{}\r\naof_current_size:{}\r\n",
      store.journal.enabled(), is_compacting(store), status.compaction_failed ? "err" : "ok",
      status.compactions, status.file_bytes);
}

std::string keyspace_lines(const Store& store) {
  std::string lines;
  for (std::size_t index = 0; index < store.databases.size(); ++index) {
    const Database& database = store.databases[index];
    if (database.size() == 0) continue;
    lines += fmt::format("db{}:keys={},expires={},avg_ttl=0\r\n", index, database.size(),
                         database.expiring());
  }
  return lines;
}

void info(const Call& call) {
  std::string text;
  const auto section = [&](std::string_view title, const std::string& lines) {
    std::string name{title};
    name.front() |= 0x20;
    const auto asks_for_it = [&](std::string_view word) {
      return std::ranges::any_of(words(name, "default", "all", "everything"),
                                 [&](std::string_view option) { return is_option(word, option); });
    };
    if (call.request.size() > 1 && std::ranges::none_of(call.request.subspan(1), asks_for_it))
      return;
    text += fmt::format("{}# {}\r\n{}", text.empty() ? "" : "\r\n", title, lines);
  };
  const Status& status = call.store.status;
  section("Server",
          fmt::format("redis_version:{}\r\nserver_name:ae-server\r\nredis_mode:standalone\r\n"
                      "multiplexing_api:{}\r\ntcp_port:{}\r\nuptime_in_seconds:{}\r\n",
                      redis_version, status.poller, status.port,
                      (call.store.now - status.started) / std::chrono::seconds{1}));
  section("Clients", fmt::format("connected_clients:{}\r\nblocked_clients:0\r\n", status.clients));
  section("Memory", fmt::format("mem_clients_normal:{}\r\n", status.client_bytes));
  section("Persistence", persistence_lines(call.store));
  section("Stats", fmt::format("total_connections_received:{}\r\ntotal_commands_processed:{}\r\n"
                               "rejected_connections:{}\r\nexpired_keys:{}\r\n",
                               status.accepted, status.commands, status.rejected, status.expired));
  section("Replication", "role:master\r\nconnected_slaves:0\r\n");
  section("Cluster", "cluster_enabled:0\r\n");
  section("Keyspace", keyspace_lines(call.store));
  call.reply.text(text);
}

// ---- The commands themselves --------------------------------------------------------------------

std::size_t command_total() {
  return data_commands.size() + control_commands.size() + connection_commands.size();
}

void describe(const Command& command, ReplyWriter& reply) {
  using Keys = Command::Keys;
  constexpr int empty_lists = 4;  // categories, tips, key specifications, subcommands
  reply.array(6 + empty_lists);
  reply.bulk(command.name);
  reply.integer(command.arity);
  const bool has_flag = command.effect != Command::Effect::none;
  reply.array(has_flag ? 1 : 0);
  if (has_flag) reply.simple(command.effect == Command::Effect::writes ? "write" : "readonly");
  const int first = command.keys == Keys::none ? 0 : 1;
  reply.integer(first);
  reply.integer(command.keys == Keys::all || command.keys == Keys::every_other ? -1 : first);
  reply.integer(command.keys == Keys::every_other ? 2 : first);
  for (int i = 0; i < empty_lists; ++i) reply.array(0);
}

void command_info(const Call& call) {
  if (call.request.size() > 2) {
    call.reply.array(call.request.size() - 2);
    for (const std::string_view name : call.request.subspan(2)) {
      const Command* command = find_command(name);
      command != nullptr ? describe(*command, call.reply) : call.reply.null();
    }
    return;
  }
  call.reply.array(command_total());
  for (const auto commands : {data_commands, control_commands, connection_commands}) {
    for (const Command& command : commands) describe(command, call.reply);
  }
}

void command_count(const Call& call) {
  call.reply.integer(static_cast<std::int64_t>(command_total()));
}

void command_docs(const Call& call) { call.reply.map(0); }

void help(const Call& call) {
  const std::string prefix = std::string{find_command(call.request[0])->name} + '|';
  std::vector<std::string_view> lines{"The subcommands are:"};
  for (const Command& command : subcommands) {
    if (command.name.starts_with(prefix)) lines.push_back(command.name.substr(prefix.size()));
  }
  call.reply.array(lines.size());
  for (const std::string_view line : lines) call.reply.simple(line);
}

constexpr auto connection_table = std::to_array<Command>({
    {"ping", -1, ping},
    {"echo", 2, echo},
    {"select", 2, select_database},
    {"hello", -1, hello},
    {"info", -1, info},
    {"bgrewriteaof", 1, bgrewriteaof},
    {"command", -1, command_info},
    {"client", -2, nullptr},  // with an argument, these two are always their subcommands
    {"config", -2, nullptr},
});

// A command has subcommands if it has "help" here.
constexpr auto subcommand_table = std::to_array<Command>({
    {"client|getname", 2, client_getname},
    {"client|help", 2, help},
    {"client|id", 2, client_id},
    {"client|setname", 3, client_setname},
    {"command|count", 2, command_count},
    {"command|docs", -2, command_docs},
    {"command|help", 2, help},
    {"command|info", -2, command_info},
    {"config|get", -3, config_get},
    {"config|help", 2, help},
});

}  // namespace

constinit const std::span<const Command> connection_commands = connection_table;
constinit const std::span<const Command> subcommands = subcommand_table;

}  // namespace ae::resp
