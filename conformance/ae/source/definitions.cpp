#include "conformance/ae/source/definitions.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

namespace ae::conformance {
namespace {

using Token = std::string_view;
using Statement = std::vector<Token>;

bool is_in_word(char letter) {
  return absl::ascii_isalnum(static_cast<unsigned char>(letter)) || letter == '_';
}

// Up to and including the first of `endings` that no backslash escapes.
std::size_t length_until(std::string_view text, std::string_view endings) {
  std::size_t at = 1;
  while (at < text.size() && !endings.contains(text[at])) {
    at += text[at] != '\\' ? 1U : text.substr(at).starts_with("\\\r\n") ? 3U : 2U;
  }
  return at + 1;
}

// A word, a literal, a comment, a preprocessor line, or else one character.
Token first_token(std::string_view text) {
  if (text.starts_with("/*")) return text.substr(0, std::min(text.find("*/", 2), text.size()) + 2);
  if (text.starts_with("//") || text[0] == '#') return text.substr(0, length_until(text, "\n"));
  if (text[0] == '"') return text.substr(0, length_until(text, "\"\n"));
  if (text[0] == '\'') return text.substr(0, length_until(text, "'\n"));
  if (!is_in_word(text[0])) return text.substr(0, 1);
  return {text.begin(), std::ranges::find_if_not(text, is_in_word)};
}

bool says_nothing(Token token) {
  return absl::ascii_isspace(static_cast<unsigned char>(token[0])) || token[0] == '#' ||
         token.starts_with("/*") || token.starts_with("//");
}

bool has(const Statement& statement, Token token) {
  return std::ranges::contains(statement, token);
}

// Of the head of a function, such as `void* zmalloc(size_t size)`.
void add_function(const Statement& head, std::vector<Definition>& found) {
  int depth = 0;
  for (std::size_t at = 1; at < head.size(); ++at) {
    if (head[at] == "(" && depth++ == 0 && is_in_word(head[at - 1][0])) {
      found.push_back({std::string{head[at - 1]}, Definition::Kind::function});
    }
    if (head[at] == ")") --depth;
  }
}

// Of `int a, b[2] = ...` or `long (*clock)(void) = NULL`, with the token that ended it.
void add_variables(const Statement& statement, std::vector<Definition>& found) {
  using enum Definition::Kind;
  constexpr std::array zeros{"0", "false", "NULL", "nullptr"};
  const auto equals = std::ranges::find(statement, "=");
  const bool is_zero = statement.end() - equals == 3 && std::ranges::contains(zeros, equals[1]);
  const auto kind = is_zero ? zero_variable : equals == statement.end() ? plain_variable : variable;
  if (kind == plain_variable && has(statement, "extern")) return;

  int depth = 0;
  for (auto at = statement.begin() + 1; at < equals && at + 1 < statement.end(); ++at) {
    depth += *at == "(" ? 1 : *at == ")" ? -1 : 0;
    const bool is_declared = depth == 0 ? Token{"=,;["}.find(at[1]) != Token::npos
                                        : depth == 1 && at[-1] == "*" && at[1] == ")" &&
                                              at - statement.begin() > 1 && at[-2] == "(";
    if (is_declared && is_in_word(at->front())) found.push_back({std::string{*at}, kind});
  }
}

}  // namespace

std::vector<Definition> definitions_in(std::string_view source) {
  std::vector<Definition> found;
  Statement statement;
  for (std::string_view rest = source; !rest.empty();) {
    const Token token = first_token(rest);
    rest.remove_prefix(token.size());
    if (says_nothing(token)) continue;
    statement.push_back(token);
    if (token != ";" && token != "{" && token != "}") continue;

    // Braces do not balance across #if and #else, so the margin tells what is at file scope.
    const char* start = statement.front().data();
    const bool is_at_margin = start == source.data() || start[-1] == '\n';
    if (!has(statement, "static") && !has(statement, "typedef")) {
      if (token == "{" && !has(statement, "=")) {
        add_function(statement, found);
      } else if (is_at_margin) {
        add_variables(statement, found);
      }
    }
    statement.clear();
  }
  return found;
}

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto end = text.begin(); end != text.end();) {
    const auto begin = std::find_if(end, text.end(), is_in_word);
    end = std::find_if_not(begin, text.end(), is_in_word);
    if (begin != end) words.emplace_back(begin, end);
  }
  return words;
}

}  // namespace ae::conformance
