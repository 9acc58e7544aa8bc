#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "conformance/resp/clauses.hpp"
#include "tests/resp_conform/toy_server.hpp"

// Ways for the toy server to go wrong, and one for each clause that it can break.
namespace ae::test {

using conformance::Rule;

inline bool is(const Words& words, const std::string& command) {
  return absl::EqualsIgnoreCase(words.front(), command);
}

// Right, unless `quirk` gives a reply.
inline Quirks replying(std::function<std::optional<std::string>(Peer&, const Words&)> quirk) {
  return {.reply = [quirk](Peer& peer, const Words& words) {
    const auto reply = quirk(peer, words);
    return reply ? *reply : peer.right_reply(words);
  }};
}

inline Quirks rewording(std::string from, std::string to) {
  return {.reply = [=](Peer& peer, const Words& words) {
    return absl::StrReplaceAll(peer.right_reply(words), {{from, to}});
  }};
}

inline Quirks misreading(std::string from, std::string to) {
  return {
      .before_read = [=](Peer&, std::string& bytes) { absl::StrReplaceAll({{from, to}}, &bytes); }};
}

inline Quirks on_reading(std::string part, void (*deed)(Peer&)) {
  return {.before_read = [=](Peer& peer, std::string& bytes) {
    if (bytes.contains(part)) deed(peer);
  }};
}

inline Quirks hanging_up_in_place_of(std::string error) {
  return {.reply = [=](Peer& peer, const Words& words) {
    const std::string reply = peer.right_reply(words);
    return reply.starts_with(error) ? peer.hang_up() : reply;
  }};
}

// Serves these commands alone, and hangs up on any other, as a proxy may.
inline Quirks knowing_only(Words commands) {
  return replying([=](Peer& peer, const Words& words) -> std::optional<std::string> {
    const bool is_known = std::ranges::contains(commands, absl::AsciiStrToUpper(words.front()));
    const bool would_echo = is(words, "PING") && words.size() > 1;
    if (is_known && !would_echo) return std::nullopt;
    return peer.hang_up();
  });
}

inline void die(Peer& peer) { peer.server.die(); }

inline std::map<Rule, Quirks> quirks_of_the_wire() {
  using Reply = std::optional<std::string>;
  return {
      {Rule::multibulk,
       {.reply =
            [](Peer& peer, const Words& words) {
              peer.output.insert(0, peer.right_reply(words));
              return std::string{};
            }}},
      {Rule::inline_form, misreading("\"red  green\"", "red")},
      {Rule::unfinished,
       {.after_read =
            [](Peer& peer) {
              if (peer.requests_in_this_read > 0 && !peer.reader.unfinished().empty() &&
                  !peer.closed) {
                peer.output.clear();
              }
            }}},
      {Rule::empty, on_reading("*0\r\n", [](Peer& peer) { peer.output += "-ERR empty\r\n"; })},
      {Rule::binary, rewording(std::string(1, '\0'), "?")},
      {Rule::well_formed, rewording("$-1\r\n", "_\r\n")},
      {Rule::malformed, misreading("$+4", "$4")},
      {Rule::unknown, rewording("'a  b'", "'a\r\n+b'")},
      {Rule::wording, rewording("unknown command", "what is")},
      {Rule::wrong_arguments, hanging_up_in_place_of("-ERR wrong number")},
      {Rule::split,
       {.after_read =
            [](Peer& peer) { peer.deaf = peer.reader.unfinished().ends_with("ECHO\r"); }}},
      {Rule::split_malformed,
       {.after_read = [](Peer& peer) { peer.deaf = peer.reader.unfinished().ends_with("$-"); }}},
      {Rule::large, replying([](Peer&, const Words& words) -> Reply {
         return words.back().size() > 4096 ? Reply{"$0\r\n\r\n"} : std::nullopt;
       })},
      {Rule::declared_size, misreading("$4294967300", "$4")},
      {Rule::connections,
       {.reply =
            [last = static_cast<Peer*>(nullptr), value = std::string{}](
                Peer& peer, const Words& words) mutable {
              // The second word of a connection comes from a buffer that all of them share.
              if (!is(words, "ECHO") || !words.back().starts_with("{rc"))
                return peer.right_reply(words);
              if (words.back().ends_with('a')) {
                last = &peer;
                value = words.back();
              }
              return peer.right_reply(last == &peer ? words : Words{"ECHO", value});
            }}},
      {Rule::half_close, {.on_half_close = [](Peer& peer) { peer.output = peer.hang_up(); }}},
      {Rule::greeting, rewording("$5\r\nproto", "$5\r\nother")},
      {Rule::resp3, rewording("_\r\n", "$-1\r\n")},
      {Rule::unknown_version, rewording("-NOPROTO", "-ERR")},
  };
}

inline std::map<Rule, Quirks> quirks_of_commands() {
  return {{Rule::commands, rewording("+none", "+nothing")},
          {Rule::expiry, replying([](Peer& peer, const Words& words) -> std::optional<std::string> {
             if (!is(words, "PEXPIRE") || words.back() != "1") return std::nullopt;
             return peer.right_reply({"EXISTS", words[1]});
           })},
          {Rule::transactions, rewording("*0\r\n", "*-1\r\n")},
          {Rule::misuse, rewording("-ERR value is not an integer or out of range", ":0")}};
}

}  // namespace ae::test
