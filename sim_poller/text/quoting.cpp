#include "sim_poller/text/quoting.hpp"

namespace ae::sim {
namespace {

constexpr std::size_t longest_quotation = 40;
constexpr std::string_view special_in_quotes = "\"\\";

// `hex_prefix` comes before the two digits of a byte that has no shorter escape.
std::string escaped(std::string_view bytes, std::string_view hex_prefix, std::string_view special) {
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\r' || c == '\n') {
      text += c == '\r' ? "\\r" : "\\n";
    } else if (byte < ' ' || byte > '~') {
      text.append(hex_prefix).append(in_hex(c));
    } else {
      if (special.contains(c)) text += '\\';
      text += c;
    }
  }
  return text;
}

std::string note_if_cut(std::string_view bytes, std::size_t longest) {
  return bytes.size() > longest ? "... (" + std::to_string(bytes.size()) + " B)" : "";
}

}  // namespace

char in_lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::string in_hex(char c) {
  constexpr std::string_view digits = "0123456789abcdef";
  const auto byte = static_cast<unsigned char>(c);
  return {digits[byte / 16U], digits[byte % 16U]};
}

std::string printable(std::string_view bytes, std::size_t longest) {
  return escaped(bytes.substr(0, longest), "\\x", {}) + note_if_cut(bytes, longest);
}

std::string in_quotes(std::string_view bytes) {
  return '"' + escaped(bytes.substr(0, longest_quotation), "\\x", special_in_quotes) + '"' +
         note_if_cut(bytes, longest_quotation);
}

std::string json_string(std::string_view bytes) {
  return '"' + escaped(bytes, "\\u00", special_in_quotes) + '"';
}

std::string without_controls(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    // U+0080 to U+009F, which have two bytes, include a second form of escape.
    const bool is_wide_control = text >= "\xC2\x80" && text < "\xC2\xA0";
    const std::string_view next = text.substr(0, is_wide_control ? 2 : 1);
    const bool is_control = (next < " " && next != "\n" && next != "\t") || next == "\x7F";
    result += is_control || is_wide_control ? printable(next) : std::string{next};
    text.remove_prefix(next.size());
  }
  return result;
}

}  // namespace ae::sim
