#include "conformance/resp/cases/keys.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "resp/request_reader.hpp"

namespace ae::conformance {
namespace {

enum class Keys : std::uint8_t { none, first, all, every_other };

struct Reach {
  Keys keys = Keys::none;
  bool creates = false;
};

// Ways to other people's data are many (SWAPDB, a script), so this lists what is harmless.
const Reach* reach_of(const Request& request) {
  using enum Keys;
  static const std::map<std::string, Reach> commands{
      {"APPEND", {first, true}},
      {"DECR", {first, true}},
      {"DECRBY", {first, true}},
      {"DEL", {all}},
      {"DISCARD", {}},
      {"ECHO", {}},
      {"EXEC", {}},
      {"EXISTS", {all}},
      {"EXPIRE", {first}},
      {"GET", {first}},
      {"HELLO", {}},
      {"INCR", {first, true}},
      {"INCRBY", {first, true}},
      {"MGET", {all}},
      {"MSET", {every_other, true}},
      {"MULTI", {}},
      {"PERSIST", {first}},
      {"PEXPIRE", {first}},
      {"PEXPIREAT", {first}},
      {"PING", {}},
      {"PTTL", {first}},
      {"QUIT", {}},
      {"SELECT", {}},
      {"SET", {first, true}},
      {"STRLEN", {first}},
      {"TTL", {first}},
      {"TYPE", {first}},
  };
  const auto found = commands.find(request.command());
  return found == commands.end() ? nullptr : &found->second;
}

bool is_key(Keys keys, std::size_t index) {
  switch (keys) {
    case Keys::none: return false;
    case Keys::first: return index == 1;
    case Keys::all: return index > 0;
    case Keys::every_other: return index % 2 == 1;
  }
  return false;
}

// For bytes that Redis would not run, and a more lenient server might.
bool names_no_harmful_command(const std::string& bytes) {
  static const std::set<std::string> harmless{"ABC",  "ECHO", "FROB", "HOST",   "LOCALHOST",
                                              "NOPE", "OPEN", "PING", "STRLEN", "TWO"};
  constexpr std::size_t shortest_command = 3;
  constexpr std::size_t longest_command = 64;
  std::string letters = absl::AsciiStrToUpper(bytes);
  if (letters.contains("\\X")) return false;  // an escape can spell anything
  std::ranges::replace_if(letters, [](char byte) { return byte < 'A' || byte > 'Z'; }, ' ');
  const Words words = absl::StrSplit(letters, ' ');
  return std::ranges::all_of(words, [](const std::string& word) {
    return word.size() < shortest_command || word.size() > longest_command ||
           harmless.contains(word);
  });
}

// Redis makes room for a word as soon as its length is declared, and may evict keys to do so.
bool may_reserve_memory(const Request& request) {
  if (request.form != Form::oversized) return false;
  resp::RequestReader reader;
  resp::Batch batch;
  std::string_view bytes = request.bytes;
  reader.read(bytes, batch);
  return !reader.error() && reader.unfinished_element().starts_with('$');
}

bool is_plain(const std::string& word) {
  return !word.empty() && std::ranges::all_of(word, [](char byte) {
    return byte > ' ' && byte <= '~' && byte != '"' && byte != '\'' && byte != '\\';
  });
}

// Servers differ on quotes and white space, so there may be none before the last key.
std::optional<Request> marked_inline(const Request& request, Words words, Keys keys) {
  const std::ptrdiff_t count = keys == Keys::first ? 2 : std::ssize(words);
  const auto first = request.words.begin();
  const std::string start = absl::StrJoin(first, first + count, " ");
  if (!std::all_of(first, first + count, is_plain) || !request.bytes.starts_with(start) ||
      request.bytes.find_first_of(" \r\n", start.size()) != start.size()) {
    return std::nullopt;
  }
  std::string bytes =
      absl::StrJoin(words.begin(), words.begin() + count, " ") + request.bytes.substr(start.size());
  return respelled(request, {Form::inline_words, std::move(bytes), std::move(words)});
}

}  // namespace

std::optional<Request> marked(const Request& request) {
  // A faulty server may obey what we take for a value.
  const std::string upper_case = absl::AsciiStrToUpper(request.bytes);
  if (upper_case.contains("FLUSHALL") || upper_case.contains("FLUSHDB") ||
      may_reserve_memory(request)) {
    return std::nullopt;
  }
  const Reach* reach = reach_of(request);
  if (reach == nullptr) {
    const std::string& doubtful = request.is_command() ? request.words.front() : request.bytes;
    return names_no_harmful_command(doubtful) ? std::optional{request} : std::nullopt;
  }
  if (reach->keys == Keys::none || request.words.size() == 1) return request;

  Words words = request.words;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (is_key(reach->keys, i) && !words[i].starts_with(blank_mark)) words[i].insert(0, blank_mark);
  }
  if (request.form == Form::inline_words) return marked_inline(request, words, reach->keys);
  return words == request.words ? request : respelled(request, multibulk(std::move(words)));
}

void replace_marks(std::string& bytes, std::string_view from, std::string_view to) {
  for (auto at = bytes.find(from); at != std::string::npos; at = bytes.find(from, at + to.size())) {
    bytes.replace(at, from.size(), to);
  }
}

bool writes_keys(const Request& request) {
  const Reach* reach = reach_of(request);
  return reach != nullptr && reach->creates && request.words.size() > 1;
}

std::vector<Words> removal_of_keys(std::span<const Request> requests) {
  std::set<std::string> keys;
  std::set<std::string> databases;
  for (const Request& request : requests) {
    const Words& words = request.words;
    if (request.command() == "SELECT" && words.size() > 1) databases.insert(words[1]);
    if (!writes_keys(request)) continue;
    const Keys which = reach_of(request)->keys;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (is_key(which, i) && words[i].starts_with(blank_mark)) keys.insert(words[i]);
    }
  }
  std::vector<Words> commands;
  if (keys.empty()) return commands;
  // One key to a command, which every server and proxy takes.
  const auto delete_all = [&] {
    for (const std::string& key : keys) commands.push_back({"DEL", key});
  };
  delete_all();
  databases.erase("0");
  for (const std::string& database : databases) {
    commands.push_back({"SELECT", database});
    delete_all();
  }
  if (!databases.empty()) commands.push_back({"SELECT", "0"});
  return commands;
}

}  // namespace ae::conformance
