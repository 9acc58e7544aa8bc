#include "fuzz/kit/parsed.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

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

// These two go a byte at a time, which under ASan is quicker than copying so few.
void write_number(std::size_t number, std::string& wire) {
  if (number >= 10) write_number(number / 10, wire);
  wire += static_cast<char>('0' + number % 10);
}

void end_line(std::string& wire) {
  wire += '\r';
  wire += '\n';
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
  require(!failed_, "the adapter reports a value after an error");
  const std::size_t end = size_ + record_header + text.size();
  if (end > records_.size()) records_.resize(end + end / 2 + enough_for_most);
  char* const record = records_.data() + std::exchange(size_, end);
  *record = static_cast<char>(type);
  std::memcpy(record + 1, &number, sizeof number);
  text.copy(record + record_header, text.size());
}

void Parsed::clear() {
  size_ = 0;
  error_.clear();
  failed_ = false;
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
  wire.reserve(size_);
  write_to(wire);
  return wire;
}

void Parsed::write_to(std::string& wire) const {
  for (std::string_view rest = records(); !rest.empty();) write(take_element(rest), wire);
}

void write(const Element& element, std::string& wire) {
  wire += static_cast<char>(element.type);
  if (is_aggregate(element.type)) write_number(element.count, wire);
  if (has_length(element.type)) {
    write_number(element.text.size(), wire);
    end_line(wire);
  }
  if (!element.text.empty()) wire += element.text;
  end_line(wire);
}

}  // namespace ae::fuzz
