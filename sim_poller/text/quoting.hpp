#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Other people's bytes, made fit to stand in a message, a report or a terminal.
namespace ae::sim {

char in_lower_case(char c);  // in every locale
std::string in_hex(char c);

// Any bytes as printable ASCII. Past `longest` of them, it gives their number instead.
std::string printable(std::string_view bytes, std::size_t longest = std::string_view::npos);

// The same, in quotes, and short enough for the middle of a sentence.
std::string in_quotes(std::string_view bytes);

std::string json_string(std::string_view bytes);

// Text with its lines and its alphabet kept, and whatever else would drive a terminal escaped.
std::string without_controls(std::string_view text);

}  // namespace ae::sim
