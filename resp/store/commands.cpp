// From a request to its command: lookup, the checks before it runs, and transactions.
#include "resp/store/commands.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <new>
#include <stdexcept>

#include "resp/store/command_table.hpp"

namespace ae::resp {
namespace {

// ---- Lookup -------------------------------------------------------------------------------------

// Names are all letters, and only a letter's two cases become it when this bit is set.
bool spells(std::string_view word, std::string_view name) {
  return std::ranges::equal(word, name,
                            [](char byte, char lower) { return (byte | 0x20) == lower; });
}

const Command* find_subcommand(const Command& parent, std::string_view word) {
  for (const Command& command : subcommands) {
    const std::size_t bar = command.name.find('|');
    if (command.name.substr(0, bar) == parent.name && spells(word, command.name.substr(bar + 1))) {
      return &command;
    }
  }
  return nullptr;
}

bool has_subcommands(const Command& command) {
  return command.effect == Command::Effect::none && find_subcommand(command, "help") != nullptr;
}

const Command* command_for(Request request) {
  const Command* command = find_command(request[0]);
  const bool descends = command != nullptr && request.size() > 1 && has_subcommands(*command);
  return descends ? find_subcommand(*command, request[1]) : command;
}

bool accepts(const Command* command, Request request) {
  if (command == nullptr) return false;
  const auto count = std::ssize(request);
  return command->arity < 0 ? count >= -command->arity : count == command->arity;
}

bool is_control(const Command& command) {
  return std::ranges::any_of(control_commands, [&](const Command& c) { return &c == &command; });
}

// ---- Refusals -----------------------------------------------------------------------------------

constexpr std::size_t longest_quotation = 128;

std::string in_quotes(std::string_view word, std::size_t most = longest_quotation) {
  return '\'' + std::string{up_to_nul(word.substr(0, most))} + '\'';
}

std::string unknown(Request request) {
  if (const Command* parent = find_command(request[0])) {
    std::string name{parent->name};
    for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
    return "unknown subcommand " + in_quotes(request[1]) + ". Try " + name + " HELP.";
  }
  std::string arguments;
  for (const std::string_view word : request.subspan(1)) {
    if (arguments.size() >= longest_quotation) break;
    arguments += in_quotes(word, longest_quotation - arguments.size()) + ' ';
  }
  return "unknown command " + in_quotes(request[0]) + ", with args beginning with: " + arguments;
}

[[gnu::noinline]] void refuse(const Command* command, const Call& call) {
  if (is_option(call.request[0], "post") || is_option(call.request[0], "host:")) {
    call.session.state = Session::State::spoke_http;
    return;
  }
  const std::string reason =
      command == nullptr ? unknown(call.request) : wrong_arity(command->name);
  if (command != nullptr && command->name == "exec") {
    call.session.transaction.reset();
    return call.reply.error("EXECABORT Transaction discarded because of: " + reason);
  }
  if (call.session.transaction) call.session.transaction->doomed = true;
  call.reply.error("ERR " + reason);
}

// ---- Running ------------------------------------------------------------------------------------

void enqueue(const Call& call) {
  RequestQueue& queued = call.session.transaction->queued;
  queued.push(call.request);
  if (queued.bytes() > call.store.limits.input.request_bytes) {
    call.session.state = Session::State::too_much_input;
  } else {
    call.reply.simple("QUEUED");
  }
}

void dispatch(const Command* command, const Call& call) {
  if (!accepts(command, call.request)) return refuse(command, call);
  if (call.session.transaction && !is_control(*command)) return enqueue(call);
  const std::uint64_t changes_before = call.store.changes;
  try {
    command->run(call);
  } catch (const std::bad_alloc&) {
    if (call.store.changes == changes_before) throw;
    throw std::runtime_error("out of memory in the middle of a write, which was not acknowledged");
  }
  ++call.store.status.commands;
}

Key first_key(const Store& store, const Command* command, Request request) {
  const bool has_key = command != nullptr && command->keys != Command::Keys::none;
  if (!has_key || request.size() < 2) return {};
  // Copying the whole key would load as one what has just been stored as two, which is a stall.
  return {request[1], store.key(request[1]).hash};
}

void multi(const Call& call) {
  if (call.session.transaction) return call.reply.error("ERR MULTI calls can not be nested");
  call.session.transaction = std::make_unique<Transaction>();
  call.reply.ok();
}

void exec(const Call& call) {
  const std::unique_ptr<Transaction> transaction = std::move(call.session.transaction);
  if (!transaction) return call.reply.error("ERR EXEC without MULTI");
  if (transaction->doomed) {
    return call.reply.error("EXECABORT Transaction discarded because of previous errors.");
  }
  call.reply.array(transaction->queued.size());
  call.store.journal.begin_transaction();
  try {
    transaction->queued.drain([&](Request request) {
      const Command* command = command_for(request);
      dispatch(command, {call.store, call.session, call.reply, request,
                         first_key(call.store, command, request)});
      return true;
    });
  } catch (...) {
    call.store.journal.abandon_transaction();
    throw;
  }
  call.store.journal.end_transaction();
}

void discard(const Call& call) {
  if (!call.session.transaction) return call.reply.error("ERR DISCARD without MULTI");
  call.session.transaction.reset();
  call.reply.ok();
}

void quit(const Call& call) {
  call.session.state = Session::State::finished;
  call.reply.ok();
}

constexpr auto control_table = std::to_array<Command>({
    {"multi", 1, multi},
    {"exec", 1, exec},
    {"discard", 1, discard},
    {"quit", -1, quit},
});

}  // namespace

constinit const std::span<const Command> control_commands = control_table;

const Command* find_command(std::string_view name) {
  for (const auto* commands : {&data_commands, &control_commands, &connection_commands}) {
    for (const Command& command : *commands) {
      if (spells(name, command.name)) return &command;
    }
  }
  return nullptr;
}

std::string wrong_arity(std::string_view name) {
  return "wrong number of arguments for " + in_quotes(name) + " command";
}

std::size_t execute(Store& store, Session& session, std::span<const Request> requests,
                    ReplyWriter& reply) {
  const std::size_t count = std::min(requests.size(), Batch::most);
  std::array<const Command*, Batch::most> commands;
  std::array<Key, Batch::most> keys;
  for (std::size_t i = 0; i < count; ++i) {
    commands[i] = command_for(requests[i]);
    keys[i] = first_key(store, commands[i], requests[i]);
  }
  if (count > 1) store.databases[session.database].prefetch(std::span{keys}.first(count));

  reply.switch_to(session.protocol);
  std::size_t done = 0;
  for (; done < count && session.state == Session::State::open; ++done) {
    if (reply.overflowed() || reply.buffered() > store.pause_above()) break;
    dispatch(commands[done], {store, session, reply, requests[done], keys[done]});
  }
  return done;
}

bool belongs_in_journal(Request request) {
  const Command* command = find_command(request[0]);
  return accepts(command, request) &&
         (command->effect == Command::Effect::writes || command->name == "select" ||
          command->name == "multi" || command->name == "exec");
}

}  // namespace ae::resp
