#include "fuzz/kit/parsed.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "fuzz/harness.hpp"

namespace ae::fuzz {
namespace {

// A record is the type, then a count or the size of the text, then the text.
constexpr std::size_t record_header = 1 + sizeof(std::size_t);

// The shortest text that reads back as the number.
std::string spelled(auto number) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

}  // namespace

void Parsed::string(Type type, std::string_view text) {
  require(has_length(type) || type == Type::simple_string || type == Type::simple_error ||
              type == Type::big_number,
          "the adapter reports a string whose type is none of + - $ ! = (");
  record(type, text.size(), text);
}

void Parsed::integer(std::int64_t value) {
  const std::string text = spelled(value);
  record(Type::integer, text.size(), text);
}

void Parsed::floating(double value) {
  const std::string text = std::isnan(value) ? "nan" : spelled(value);
  record(Type::floating, text.size(), text);
}

void Parsed::boolean(bool value) { record(Type::boolean, 1, value ? "t" : "f"); }

void Parsed::null() { record(Type::null, 0, {}); }

void Parsed::aggregate(Type type, std::size_t count) {
  require(is_aggregate(type), "the adapter reports an aggregate whose type is none of * % | ~ >");
  record(type, count, {});
}

void Parsed::record(Type type, std::size_t number, std::string_view text) {
  constexpr std::size_t enough_for_most = 240;
  require(!error_, "the adapter reports a value after an error");
  if (records_.empty()) records_.reserve(enough_for_most);
  std::array<char, record_header> header{static_cast<char>(type)};
  std::memcpy(&header[1], &number, sizeof number);
  records_.append(header.data(), header.size()).append(text);
}

Element Parsed::take_element(std::string_view& records) {
  const Type type{records.front()};
  std::size_t number = 0;
  std::memcpy(&number, &records[1], sizeof number);
  records.remove_prefix(record_header);
  if (is_aggregate(type)) return {.type = type, .count = number};
  const std::string_view text = records.substr(0, number);
  records.remove_prefix(number);
  return {.type = type, .text = text};
}

std::string Parsed::wire() const {
  std::string wire;
  wire.reserve(records_.size());
  for (std::string_view rest = records_; !rest.empty();) write(take_element(rest), wire);
  return wire;
}

void write(const Element& element, std::string& wire) {
  wire += static_cast<char>(element.type);
  if (is_aggregate(element.type)) wire += spelled(element.count);
  if (has_length(element.type)) wire.append(spelled(element.text.size())).append("\r\n");
  wire.append(element.text).append("\r\n");
}

}  // namespace ae::fuzz
