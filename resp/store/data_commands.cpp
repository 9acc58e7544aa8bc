// The commands that read and change keys.
#include <algorithm>
#include <array>
#include <chrono>
#include <limits>

#include "resp/store/command_table.hpp"

namespace ae::resp {
namespace {

using std::chrono::milliseconds;

constexpr std::string_view syntax_error = "ERR syntax error";

Expiry expiry_of(const Entry* entry) { return entry != nullptr ? entry->expiry() : std::nullopt; }

void reply_with_value(const Call& call, const Entry* entry) {
  if (entry == nullptr) return call.reply.null();
  if (entry->value().size() <= call.store.limits.share_above || !entry->can_be_shared()) {
    return call.reply.bulk(entry->value());
  }
  call.reply.bulk(entry->share(call.store.status.client_bytes));
}

// Calls `visit` with every `step`th argument and its index, prefetching a group at a time.
void for_each_key(const Call& call, std::size_t step, auto visit) {
  std::array<Key, Batch::most> group;
  for (std::size_t index = 1; index < call.request.size();) {
    std::size_t count = 0;
    for (std::size_t i = index; i < call.request.size() && count < group.size(); i += step) {
      group[count++] = i == 1 ? call.key : call.store.key(call.request[i]);
    }
    const auto keys = std::span{group}.first(count);
    if (count > 1) call.database().prefetch(keys);
    for (const Key key : keys) visit(key, std::exchange(index, index + step));
  }
}

// ---- Times --------------------------------------------------------------------------------------

// How a command spells a deadline.
struct TimeForm {
  std::string_view name;
  milliseconds unit;
  bool is_relative;

  // Nothing if it does not fit 64 bits of milliseconds.
  [[nodiscard]] Expiry deadline(std::int64_t number, UnixTime now) const {
    const std::int64_t base = is_relative ? now.time_since_epoch().count() : 0;
    if (__builtin_mul_overflow(number, unit.count(), &number) ||
        __builtin_add_overflow(number, base, &number)) {
      return std::nullopt;
    }
    return UnixTime{milliseconds{number}};
  }
};

constexpr std::chrono::seconds second{1};
constexpr milliseconds millisecond{1};

void refuse_time(const Call& call, std::string_view command) {
  call.reply.error("ERR invalid expire time in '" + std::string{command} + "' command");
}

// ---- Strings ------------------------------------------------------------------------------------

void get(const Call& call) { reply_with_value(call, call.find(call.key)); }

struct SetOptions {
  bool if_missing = false;
  bool if_present = false;
  bool replies_with_old = false;
  bool keeps_expiry = false;
  const TimeForm* form = nullptr;
  std::string_view time;
};

// An option may be repeated, and the last time given is the one that counts.
std::optional<SetOptions> set_options(std::span<const std::string_view> arguments) {
  static constexpr std::array forms{TimeForm{"ex", second, true}, TimeForm{"px", millisecond, true},
                                    TimeForm{"exat", second, false},
                                    TimeForm{"pxat", millisecond, false}};
  SetOptions options;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const auto* form =
        std::ranges::find_if(forms, [&](const TimeForm& f) { return is_option(*word, f.name); });
    if (form != forms.end()) {
      if (++word == arguments.end() || (options.form != nullptr && options.form != form)) return {};
      options.form = form;
      options.time = *word;
    } else if (is_option(*word, "nx")) {
      options.if_missing = true;
    } else if (is_option(*word, "xx")) {
      options.if_present = true;
    } else if (is_option(*word, "get")) {
      options.replies_with_old = true;
    } else if (is_option(*word, "keepttl")) {
      options.keeps_expiry = true;
    } else {
      return {};
    }
  }
  if (options.if_missing && options.if_present) return {};
  if (options.keeps_expiry && options.form != nullptr) return {};
  return options;
}

void assign(const Call& call, std::string_view value, Expiry expiry) {
  call.database().assign(call.key, value, expiry);
  spell_assignment(call.key.name, value, expiry,
                   [&](Request command) { call.updated_key(command); });
}

[[gnu::noinline]] void set_with_options(const Call& call) {
  const auto options = set_options(call.request.subspan(3));
  if (!options) return call.reply.error(syntax_error);
  Expiry expiry;
  if (options->form != nullptr) {
    const auto number = call.integer(options->time);
    if (!number) return;
    expiry = options->form->deadline(*number, call.store.now);
    if (*number <= 0 || !expiry) return refuse_time(call, "set");
  }

  const Entry* old = call.find(call.key);
  const bool applies = old != nullptr ? !options->if_missing : !options->if_present;
  if (options->replies_with_old) reply_with_value(call, old);
  if (applies) assign(call, call.request[2], options->keeps_expiry ? expiry_of(old) : expiry);
  if (!options->replies_with_old) applies ? call.reply.ok() : call.reply.null();
}

// A value this long cannot be inline, so it lies where a multibulk SET has it.
bool fills_its_own_buffer(const Call& call, std::string_view value) {
  if (value.size() <= longest_line || call.store.reassembled == nullptr) return false;
  const std::string_view buffer = call.store.reassembled->view();
  return !buffer.empty() &&
         call.request[0].data() == buffer.data() + std::string_view{"*3\r\n$3\r\n"}.size();
}

void set(const Call& call) {
  if (call.request.size() > 3) return set_with_options(call);
  if (const std::string_view value = call.request[2]; fills_its_own_buffer(call, value)) {
    const Entry& entry = call.database().adopt(call.key, value, *call.store.reassembled);
    call.updated_key(words("SET", entry.name(), entry.value()));
  } else {
    assign(call, value, std::nullopt);
  }
  call.reply.ok();
}

void mget(const Call& call) {
  call.reply.array(call.request.size() - 1);
  for_each_key(call, 1, [&](Key key, std::size_t) { reply_with_value(call, call.find(key)); });
}

void mset(const Call& call) {
  if (call.request.size() % 2 == 0) return call.reply.error("ERR " + wrong_arity("mset"));
  for_each_key(call, 2, [&](Key key, std::size_t index) {
    call.database().assign(key, call.request[index + 1], std::nullopt);
    ++call.store.changes;
  });
  call.changed(call.request);
  call.reply.ok();
}

void add(const Call& call, std::int64_t increment) {
  const Entry* entry = call.find(call.key);
  auto value = entry != nullptr ? call.integer(entry->value()) : 0;
  if (!value) return;
  if (__builtin_add_overflow(*value, increment, &*value)) {
    return call.reply.error("ERR increment or decrement would overflow");
  }
  call.database().assign(call.key, Decimal{*value}.view(), expiry_of(entry));
  call.updated_key(call.request);
  call.reply.integer(*value);
}

void incr(const Call& call) { add(call, 1); }
void decr(const Call& call) { add(call, -1); }

void incrby(const Call& call) {
  if (const auto increment = call.integer(call.request[2])) add(call, *increment);
}

void decrby(const Call& call) {
  const auto decrement = call.integer(call.request[2]);
  if (decrement == std::numeric_limits<std::int64_t>::min()) {
    return call.reply.error("ERR decrement would overflow");
  }
  if (decrement) add(call, -*decrement);
}

void append(const Call& call) {
  const std::string_view suffix = call.request[2];
  const Entry* entry = call.find(call.key);
  const std::size_t size = (entry != nullptr ? entry->value().size() : 0) + suffix.size();
  if (size > call.store.limits.input.bulk_bytes) {
    return call.reply.error("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
  }
  if (entry != nullptr) {
    call.database().append(call.key, suffix);
  } else {
    call.database().assign(call.key, suffix, std::nullopt);
  }
  call.updated_key(call.request);
  call.reply.integer(static_cast<std::int64_t>(size));
}

void length(const Call& call) {
  const Entry* entry = call.find(call.key);
  call.reply.integer(entry != nullptr ? std::ssize(entry->value()) : 0);
}

// ---- Keys ---------------------------------------------------------------------------------------

void del(const Call& call) {
  std::int64_t removed = 0;
  for_each_key(call, 1, [&](Key key, std::size_t) {
    if (call.find(key) == nullptr) return;
    call.database().erase(key);
    ++removed;
  });
  if (removed > 0) call.changed(call.request);
  call.reply.integer(removed);
}

void exists(const Call& call) {
  std::int64_t found = 0;
  for_each_key(call, 1, [&](Key key, std::size_t) { found += call.find(key) != nullptr ? 1 : 0; });
  call.reply.integer(found);
}

void type(const Call& call) {
  call.reply.simple(call.find(call.key) != nullptr ? "string" : "none");
}

void dbsize(const Call& call) {
  call.reply.integer(static_cast<std::int64_t>(call.database().size()));
}

void flush(const Call& call, std::span<Database> databases) {
  const auto mode = call.request.size() == 1 ? "sync" : call.request[1];
  if (call.request.size() > 2 || !(is_option(mode, "sync") || is_option(mode, "async"))) {
    return call.reply.error(syntax_error);
  }
  for (Database& database : databases) {
    database.flush();
    if (call.store.replaying) database.free_flushed_keys(database.memory());
  }
  call.changed(call.request.first(1));
  call.reply.ok();
}

void flushdb(const Call& call) { flush(call, {&call.database(), 1}); }
void flushall(const Call& call) { flush(call, call.store.databases); }

// ---- Expiry -------------------------------------------------------------------------------------

struct ExpireConditions {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;

  // No expiry counts as the latest one.
  [[nodiscard]] bool allow(Expiry old, UnixTime wanted) const {
    if (!old) return !xx && !gt;
    return !nx && (!gt || wanted > *old) && (!lt || wanted < *old);
  }
};

// Replies with an error if they are wrong.
std::optional<ExpireConditions> expire_conditions(const Call& call) {
  const auto refuse = [&](std::string_view text) {
    call.reply.error(text.substr(0, text.find_last_not_of("\r\n") + 1));
    return std::nullopt;
  };
  ExpireConditions given;
  for (const std::string_view word : call.request.subspan(3)) {
    bool* condition = is_option(word, "nx")   ? &given.nx
                      : is_option(word, "xx") ? &given.xx
                      : is_option(word, "gt") ? &given.gt
                      : is_option(word, "lt") ? &given.lt
                                              : nullptr;
    if (condition == nullptr)
      return refuse("ERR Unsupported option " + std::string{up_to_nul(word)});
    *condition = true;
  }
  if (given.nx && (given.xx || given.gt || given.lt)) {
    return refuse("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (given.gt && given.lt)
    return refuse("ERR GT and LT options at the same time are not compatible");
  return given;
}

void set_deadline(const Call& call, const TimeForm& form) {
  const auto conditions = expire_conditions(call);
  const auto number = conditions ? call.integer(call.request[2]) : std::nullopt;
  if (!number) return;
  const Expiry deadline = form.deadline(*number, call.store.now);
  if (!deadline) return refuse_time(call, form.name);

  const Entry* entry = call.find(call.key);
  if (entry == nullptr || !conditions->allow(entry->expiry(), *deadline)) {
    return call.reply.integer(0);
  }
  if (*deadline <= call.store.now && !call.store.replaying) {
    call.database().erase(call.key);
    call.changed(words("DEL", call.key.name));
  } else {
    call.database().set_expiry(call.key, deadline);
    call.updated_key(words("PEXPIREAT", call.key.name, spelled(*deadline).view()));
  }
  call.reply.integer(1);
}

void expire(const Call& call) { set_deadline(call, {"expire", second, true}); }
void pexpire(const Call& call) { set_deadline(call, {"pexpire", millisecond, true}); }
void pexpireat(const Call& call) { set_deadline(call, {"pexpireat", millisecond, false}); }

// Rounded to the nearest unit.
void time_to_live(const Call& call, milliseconds unit) {
  const Entry* entry = call.find(call.key);
  if (!expiry_of(entry)) return call.reply.integer(entry == nullptr ? -2 : -1);
  const milliseconds left = *entry->expiry() - call.store.now;
  call.reply.integer(left / unit + (2 * (left % unit) >= unit ? 1 : 0));
}

void ttl(const Call& call) { time_to_live(call, second); }
void pttl(const Call& call) { time_to_live(call, millisecond); }

void persist(const Call& call) {
  if (!expiry_of(call.find(call.key))) return call.reply.integer(0);
  call.database().set_expiry(call.key, std::nullopt);
  call.updated_key(call.request);
  call.reply.integer(1);
}

using enum Command::Effect;
using Keys = Command::Keys;

// Searched in order, so the commonest come first.
constexpr auto data_table = std::to_array<Command>({
    {"get", 2, get, reads, Keys::first},
    {"set", -3, set, writes, Keys::first},
    {"incr", 2, incr, writes, Keys::first},
    {"del", -2, del, writes, Keys::all},
    {"mget", -2, mget, reads, Keys::all},
    {"mset", -3, mset, writes, Keys::every_other},
    {"exists", -2, exists, reads, Keys::all},
    {"incrby", 3, incrby, writes, Keys::first},
    {"decr", 2, decr, writes, Keys::first},
    {"decrby", 3, decrby, writes, Keys::first},
    {"append", 3, append, writes, Keys::first},
    {"strlen", 2, length, reads, Keys::first},
    {"expire", -3, expire, writes, Keys::first},
    {"pexpire", -3, pexpire, writes, Keys::first},
    {"pexpireat", -3, pexpireat, writes, Keys::first},
    {"ttl", 2, ttl, reads, Keys::first},
    {"pttl", 2, pttl, reads, Keys::first},
    {"persist", 2, persist, writes, Keys::first},
    {"type", 2, type, reads, Keys::first},
    {"dbsize", 1, dbsize, reads},
    {"flushdb", -1, flushdb, writes},
    {"flushall", -1, flushall, writes},
});

}  // namespace

constinit const std::span<const Command> data_commands = data_table;

}  // namespace ae::resp
