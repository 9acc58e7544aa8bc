#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

namespace ae::fuzz {

// Each is its first byte on the wire.
enum class Type : char {
  simple_string = '+',
  simple_error = '-',
  integer = ':',
  bulk_string = '$',
  array = '*',
  null = '_',
  boolean = '#',
  floating = ',',
  big_number = '(',
  bulk_error = '!',
  verbatim_string = '=',
  map = '%',
  attribute = '|',
  set = '~',
  push = '>',
};

constexpr bool has_pairs(Type type) { return type == Type::map || type == Type::attribute; }

constexpr bool is_aggregate(Type type) {
  return has_pairs(type) || type == Type::array || type == Type::set || type == Type::push;
}

constexpr bool has_length(Type type) {
  return type == Type::bulk_string || type == Type::bulk_error || type == Type::verbatim_string;
}

// A value without parts, or the header of an aggregate.
struct Element {
  Type type;
  std::size_t count = 0;  // of an aggregate's elements, or of its pairs if it has pairs
  std::string_view text{};

  [[nodiscard]] std::size_t elements() const { return has_pairs(type) ? 2 * count : count; }

  // The values that complete it. An attribute ends with the value that it describes.
  [[nodiscard]] std::size_t parts() const { return elements() + (type == Type::attribute ? 1 : 0); }
};

// Where an adapter reports what its parser has found, in the order of the wire: an aggregate, and
// then each of its elements. It is flat, so no depth of nesting makes the kit recurse.
class Parsed {
 public:
  // Takes any sized range of strings or string views.
  void request(const auto& words) {
    aggregate(Type::array, std::size(words));
    for (const std::string_view word : words) string(Type::bulk_string, word);
  }

  // A string, an error or a big number. A verbatim string's text starts with its format: "txt:".
  void string(Type type, std::string_view text);
  void integer(std::int64_t value);
  void floating(double value);
  void boolean(bool value);
  void null();

  // A map and an attribute count their pairs.
  void aggregate(Type type, std::size_t count);

  // The parser refuses the stream, and is fed no more. An error reply is a string, not this.
  void error(std::string_view message) {
    failed_ = true;
    error_ = message;
  }

  // The rest is for the oracles.

  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] const std::string& error() const { return error_; }

  // Equal elements make equal records. `take_element` reads one from the front.
  [[nodiscard]] std::string_view records() const { return {records_.data(), size_}; }
  static Element take_element(std::string_view& records);
  void truncate(std::size_t size_of_records) { size_ = size_of_records; }

  // Forgets what was reported, but keeps the memory.
  void clear();
  [[nodiscard]] std::size_t memory() const { return records_.capacity(); }

  // The elements, written as RESP.
  [[nodiscard]] std::string wire() const;
  void write_to(std::string& wire) const;

 private:
  void record(Type type, std::size_t number, std::string_view text);

  // Written in place, since under ASan each append to a string costs as much as parsing a word.
  std::vector<char> records_;
  std::size_t size_ = 0;  // of the part that is in use
  std::string error_;
  bool failed_ = false;
};

// Appends the element as RESP.
void write(const Element& element, std::string& wire);

}  // namespace ae::fuzz
