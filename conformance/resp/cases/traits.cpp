#include "conformance/resp/cases/traits.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string>

#include "conformance/resp/replies.hpp"

namespace ae::conformance {
namespace {

// No buffer or counter is so small that these would fill it.
constexpr std::size_t plain_length = 48;
constexpr std::size_t plain_count = 16;

bool is_one_of(const Request& request, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, request.command());
}

bool is_odd(char byte) { return byte < ' ' || byte > '~'; }

bool is_unknown(std::string_view reply) { return reply.starts_with("-ERR unknown command"); }

bool repeats_an_option(const Request& request) {
  if (!is_one_of(request, {"SET", "EXPIRE", "PEXPIRE", "PEXPIREAT"})) return false;
  std::set<std::string> options;
  for (std::size_t i = 3; i < request.words.size(); ++i) {
    if (!options.insert(absl::AsciiStrToUpper(request.words[i])).second) return true;
  }
  return false;
}

// For the traits that lie in single requests.
bool bears(const Request& request, std::string_view reply, Trait trait) {
  const Words& words = request.words;
  switch (trait) {
    case Trait::empty_requests: return request.form == Form::empty;
    case Trait::inline_form: return request.form == Form::inline_words;
    case Trait::size:
      return words.size() > plain_count ||
             std::ranges::any_of(words, [](auto& word) { return word.size() > plain_length; });
    case Trait::hello: return request.command() == "HELLO" && !is_error(reply);
    case Trait::transaction: return is_one_of(request, {"MULTI", "EXEC", "DISCARD"});
    case Trait::unknown_command: return is_unknown(reply);
    case Trait::misuse: return is_misuse(request, reply);
    case Trait::binary:
      return request.is_command() && std::any_of(words.begin() + 1, words.end(), [](auto& word) {
               return word.empty() || std::ranges::any_of(word, is_odd);
             });
    default: return false;
  }
}

// The same command, multibulk, with words that do not bear the trait.
Request made_plain(const Request& request, Trait trait) {
  Words words = request.words;
  if (trait == Trait::size) {
    // Pairs stay pairs.
    if (words.size() > plain_count) words.resize(plain_count - words.size() % 2);
    // Keys that differ only at their ends stay different.
    for (std::string& word : words) {
      if (word.size() > plain_length) word.erase(plain_length - 1, word.size() - plain_length);
    }
  } else if (trait == Trait::binary) {
    std::for_each(words.begin() + 1, words.end(), [](std::string& word) {
      std::ranges::replace_if(word, is_odd, '_');
      if (word.empty()) word.push_back('_');
    });
  }
  return respelled(request, multibulk(std::move(words)));
}

Case without_in_requests(Case one, Trait trait) {
  const bool can_be_mended =
      trait == Trait::inline_form || trait == Trait::size || trait == Trait::binary;
  const std::vector<std::string_view> replies = one.replies();
  std::vector<Request> kept;
  for (std::size_t i = 0; i < replies.size(); ++i) {
    if (!bears(one.requests[i], replies[i], trait)) {
      kept.push_back(std::move(one.requests[i]));
    } else if (can_be_mended) {
      kept.push_back(made_plain(one.requests[i], trait));
    }
  }
  one.requests = std::move(kept);
  return trait >= Trait::size ? modelled(std::move(one)) : one;
}

Rule rule_for_tail(const Request& tail) {
  if (!tail.bytes.starts_with('*')) return Rule::inline_form;
  switch (tail.form) {
    case Form::unfinished: return Rule::unfinished;
    case Form::oversized: return Rule::declared_size;
    case Form::doomed: return Rule::early_refusal;
    case Form::padded: return Rule::leading_zeros;
    default: return Rule::malformed;
  }
}

bool is_stream(const Case& one) { return one.name.starts_with("stream-"); }

// `replies_of_the_case` is called only if they matter, since splitting them may take long.
bool has(const Case& one, Trait trait, const auto& replies_of_the_case) {
  if (trait >= Trait::size && !one.is_modelled) return false;
  switch (trait) {
    case Trait::other_resets: return one.other_resets;
    case Trait::short_writes: return one.short_writes;
    case Trait::many_connections: return one.connections > 1;
    case Trait::half_close: return one.half_close;
    case Trait::slow_reader: return one.slow_reader;
    case Trait::cuts: return !one.cuts().empty();
    case Trait::tail:
      // After QUIT it is owed nothing, and still a server may trip on it.
      return one.tail() != nullptr ||
             (one.is_modelled && !one.requests.empty() && one.requests.back().is_last());
    case Trait::pipelining: return one.pipelined && one.commands() > 1;
    default: break;
  }
  const std::vector<std::string_view>& replies = replies_of_the_case();
  for (std::size_t i = 0; i < replies.size(); ++i) {
    if (bears(one.requests[i], replies[i], trait)) return true;
  }
  return false;
}

}  // namespace

bool is_misuse(const Request& request, std::string_view reply) {
  // Programs depend on these two errors.
  const bool is_promised = reply.starts_with("-ERR increment or decrement would overflow") ||
                           reply.starts_with("-EXECABORT");
  return request.is_command() &&
         ((is_error(reply) && !is_unknown(reply) && !is_promised) || repeats_an_option(request));
}

bool has(const Case& one, Trait trait) {
  return has(one, trait, [&] { return one.replies(); });
}

Case without(Case one, Trait trait) {
  switch (trait) {
    case Trait::other_resets: one.other_resets = false; break;
    case Trait::short_writes: one.short_writes = false; break;
    case Trait::many_connections: one.connections = 1; break;
    case Trait::half_close: one.half_close = false; break;
    case Trait::slow_reader: one.slow_reader = false; break;
    case Trait::pipelining: one.pipelined = false; break;
    case Trait::cuts: return with_cuts(std::move(one), {});
    case Trait::tail:
      if (one.tail() != nullptr) {
        one.expected.bytes.resize(one.expected.bytes.size() - one.replies().back().size());
        one.expected.closed = false;
      }
      one.requests.pop_back();
      break;
    default: return without_in_requests(std::move(one), trait);
  }
  return one;
}

Rule rule_for(const Case& one, Trait trait) {
  switch (trait) {
    case Trait::other_resets:
    case Trait::many_connections: return Rule::connections;
    case Trait::half_close: return Rule::half_close;
    case Trait::short_writes:
    case Trait::slow_reader: return Rule::slow_reader;
    case Trait::cuts: {
      const Request* tail = one.tail();
      return tail != nullptr && tail->form == Form::malformed ? Rule::split_malformed : Rule::split;
    }
    case Trait::tail: return rule_for_tail(one.requests.back());
    case Trait::empty_requests: return Rule::empty;
    case Trait::inline_form: return Rule::inline_form;
    case Trait::pipelining: return Rule::multibulk;
    case Trait::size: return Rule::large;
    case Trait::hello: return Rule::resp3;
    case Trait::transaction: return is_stream(one) ? Rule::streams : Rule::transactions;
    case Trait::unknown_command: return Rule::unknown;
    case Trait::misuse: return Rule::wrong_arguments;
    case Trait::binary: break;
  }
  return Rule::binary;
}

Rule rule_for_command(const Case& one, const Request& request) {
  if (is_stream(one)) return Rule::streams;
  if (bears(request, {}, Trait::transaction)) return Rule::transactions;
  const bool is_about_expiry =
      is_one_of(request, {"EXPIRE", "PEXPIRE", "PEXPIREAT", "PERSIST", "TTL", "PTTL"});
  return is_about_expiry || one.pauses() ? Rule::expiry : Rule::commands;
}

Rule aim_of(const Case& one) {
  using enum Trait;
  for (const Trait trait :
       {other_resets, short_writes, many_connections, half_close, slow_reader, tail, empty_requests,
        inline_form, hello, transaction, unknown_command}) {
    if (has(one, trait)) return rule_for(one, trait);
  }
  const auto only_echoes = [](const Request& request) { return request.command() == "ECHO"; };
  if (!has(one, misuse) && std::ranges::all_of(one.requests, only_echoes)) {
    return has(one, binary) ? Rule::binary : Rule::multibulk;
  }
  Rule aim = Rule::commands;
  for (const Request& request : one.requests) aim = std::max(aim, rule_for_command(one, request));
  return aim;
}

std::set<Rule> rules_tested_by(const Case& one) {
  std::set<Rule> rules{one.aim, Rule::alive};
  const std::vector<std::string_view> replies = one.replies();
  for (const Trait trait : all_traits) {
    // Nearly every case is a pipeline, but few would show that replies are out of order.
    if (trait == Trait::pipelining) continue;
    if (has(one, trait, [&]() -> auto& { return replies; })) rules.insert(rule_for(one, trait));
  }
  if (!one.expected.bytes.empty()) rules.insert(Rule::well_formed);
  if (std::ranges::any_of(replies, is_error)) rules.insert(Rule::wording);
  if (rules.contains(Rule::large)) rules.insert(Rule::limits);
  if (rules.contains(Rule::resp3)) rules.insert(Rule::greeting);
  if (rules.contains(Rule::wrong_arguments)) rules.insert(Rule::misuse);
  return rules;
}

}  // namespace ae::conformance
