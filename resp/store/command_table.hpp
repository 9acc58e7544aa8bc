#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "resp/store/commands.hpp"

// What the files that implement commands have in common.
namespace ae::resp {

// One command being run.
struct Call {
  Store& store;
  Session& session;
  ReplyWriter& reply;
  Request request;
  Key key;  // the first argument, if the command takes keys

  [[nodiscard]] Database& database() const { return store.databases[session.database]; }
  [[nodiscard]] const Entry* find(const Key& sought) const {
    return store.find(session.database, sought);
  }

  // One of these follows every change: the second if only `key` has changed, and it still exists.
  void changed(Request command) const { store.record(session.database, command); }
  void updated_key(Request command) const { store.record(session.database, command, &key); }

  // Replies with an error if it is not one.
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view word) const {
    const auto value = parse_integer(word);
    if (!value) reply.error("ERR value is not an integer or out of range");
    return value;
  }
};

struct Command {
  enum class Effect : std::uint8_t { none, reads, writes };
  enum class Keys : std::uint8_t { none, first, all, every_other };

  std::string_view name;  // in lower case; a subcommand's is "parent|child"
  int arity;              // the number of words, or if negative the least number
  void (*run)(const Call&);
  Effect effect = Effect::none;
  Keys keys = Keys::none;
};

extern const std::span<const Command> data_commands;
extern const std::span<const Command> control_commands;  // these are never queued by MULTI
extern const std::span<const Command> connection_commands;
extern const std::span<const Command> subcommands;

const Command* find_command(std::string_view name);
std::string wrong_arity(std::string_view name);

}  // namespace ae::resp
