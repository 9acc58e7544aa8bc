#include "fuzz/kit/owed.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/harness.hpp"

namespace ae::fuzz {
namespace {

constexpr std::string_view crlf = "\r\n";
constexpr std::string_view resp2_types = "+-:$*";
constexpr std::string_view all_types = "+-:$*_#,(!=%|~>";
constexpr std::string_view possible_merges = "+$ $+ =$ ($ ,$ !- #: ~* >* %*";
constexpr std::size_t verbatim_format = std::string_view{"txt:"}.size();

bool has(std::string_view text, auto part) { return text.find(part) != std::string_view::npos; }

// ---- The forms on which sound parsers agree -----------------------------------------------------

bool all_between(std::string_view text, char lowest, char highest) {
  return std::ranges::all_of(text, [&](char byte) { return byte >= lowest && byte <= highest; });
}

bool are_digits(std::string_view text) { return !text.empty() && all_between(text, '0', '9'); }

// With no plus sign, no leading zero and no "-0".
bool is_whole_number(std::string_view text) {
  if (text == "0") return true;
  if (text.starts_with('-')) text.remove_prefix(1);
  return are_digits(text) && !text.starts_with('0');
}

std::optional<std::int64_t> integer_in(std::string_view text) {
  std::int64_t value = 0;
  const bool fits =
      std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
  return fits && is_whole_number(text) ? std::optional{value} : std::nullopt;
}

// Not one that overflows or underflows, nor a text far longer than a double needs.
std::optional<double> double_in(std::string_view text) {
  constexpr std::size_t longest = 64;
  const std::string_view number = text.substr(text.starts_with('-') ? 1 : 0);
  const std::string_view mantissa = number.substr(0, number.find_first_of("eE"));
  const std::string_view whole = mantissa.substr(0, mantissa.find('.'));
  const std::string_view fraction = mantissa.substr(whole.size());
  const std::string_view exponent = number.substr(mantissa.size());
  const bool is_decimal =
      are_digits(whole) && (fraction.empty() || are_digits(fraction.substr(1))) &&
      (exponent.empty() || are_digits(exponent.substr(exponent.find_first_of("+-") == 1 ? 2 : 1)));
  if (text.size() > longest || !(is_decimal || number == "inf" || text == "nan")) return {};
  errno = 0;
  const double value = std::strtod(std::string{text}.c_str(), nullptr);
  return errno == 0 ? std::optional{value} : std::nullopt;
}

// Libraries decode all but bulk strings as text, and take an error's first word for its code.
bool is_plain(Type type, std::string_view text) {
  const auto is_ascii = [](std::uint8_t byte) { return byte < 0x80; };
  const bool has_code = !text.empty() && all_between(text.substr(0, 1), 'A', 'Z');
  switch (type) {
    case Type::simple_string: return all_between(text, ' ', '~');
    case Type::simple_error: return has_code && all_between(text, ' ', '~');
    case Type::bulk_error: return has_code && std::ranges::all_of(bytes_of(text), is_ascii);
    case Type::verbatim_string:
      return (text.starts_with("txt:") || text.starts_with("mkd:")) &&
             std::ranges::all_of(bytes_of(text), is_ascii);
    case Type::integer: return integer_in(text).has_value();
    case Type::big_number: return is_whole_number(text);
    case Type::floating: return double_in(text).has_value();
    case Type::boolean: return text == "t" || text == "f";
    case Type::null: return text.empty();
    default: return true;
  }
}

// ---- Reading ------------------------------------------------------------------------------------

class StrictReader {
 public:
  StrictReader(std::string_view bytes, Messages messages, const Claims& claims, Parsed& values)
      : rest_(bytes), messages_(messages), claims_(claims), values_(values) {}

  // False if it stops before the end.
  bool read() && {
    while (!rest_.empty()) {
      const std::size_t records_before = values_.records().size();
      const std::size_t bytes_before = rest_.size();
      if (!read_message() || bytes_before - rest_.size() > claims_.longest_message) {
        values_.truncate(records_before);
        return false;
      }
    }
    return true;
  }

 private:
  struct Unfinished {
    Type type;
    std::size_t parts_left;
    bool is_dropped;  // it lies inside an attribute that the parser drops

    [[nodiscard]] bool awaits_described() const {
      return type == Type::attribute && parts_left == 1;
    }
    [[nodiscard]] bool awaits_key() const {
      return has_pairs(type) && !awaits_described() &&
             parts_left % 2 == (type == Type::attribute ? 1 : 0);
    }
  };

  bool read_message() {
    do {
      const std::optional<Element> element = take_element();
      if (!element || !may_come_next(*element)) return false;
      last_type_ = element->type;
      const bool is_dropped = is_inside_what_is_dropped();
      if (!is_dropped && !drops(element->type)) report(merged(*element));
      if (element->parts() > 0) {
        open_.push_back({element->type, element->parts(), is_dropped});
        continue;
      }
      while (!open_.empty() && --open_.back().parts_left == 0) open_.pop_back();
    } while (!open_.empty());
    return true;
  }

  std::optional<Element> take_element() {
    const std::size_t line_end = rest_.find(crlf, 1);
    if (line_end == std::string_view::npos || line_end - 1 > claims_.longest_line) return {};
    const Type type{rest_.front()};
    std::string_view text = rest_.substr(1, line_end - 1);
    rest_.remove_prefix(line_end + crlf.size());
    if (!reads(claims_, type)) return {};
    if (is_aggregate(type) && open_.size() >= claims_.deepest_nesting) return {};

    if (is_aggregate(type) || has_length(type)) {
      const std::optional<std::int64_t> number = integer_in(text);
      const bool may_be_null =
          has(resp2_types, static_cast<char>(type)) && claims_.protocols != Protocols::resp3;
      if (number == -1 && may_be_null) return Element{Type::null};
      if (!number || *number < 0) return {};
      const auto size = static_cast<std::size_t>(*number);
      if (is_aggregate(type)) return Element{.type = type, .count = size};
      if (size > std::min(rest_.size(), claims_.longest_string)) return {};
      if (!rest_.substr(size).starts_with(crlf)) return {};
      text = rest_.substr(0, size);
      rest_.remove_prefix(size + crlf.size());
    }
    if (!is_plain(type, text)) return {};
    return Element{.type = type, .text = text};
  }

  [[nodiscard]] bool may_come_next(const Element& element) const {
    const Type type = element.type;
    if (element.elements() > claims_.most_elements) return false;
    if (messages_ == Messages::requests) {
      return open_.empty() ? type == Type::array && element.count > 0 : type == Type::bulk_string;
    }
    if (type == Type::push) return open_.empty() && element.count > 0;
    if (open_.empty()) return true;

    const Unfinished& parent = open_.back();
    const bool is_string = type == Type::simple_string || type == Type::bulk_string;
    if (parent.awaits_key()) return is_string || type == Type::integer;
    if (parent.awaits_described()) return type != Type::attribute;
    return is_string || last_type_ != Type::push;  // a push starts with the name of its kind
  }

  [[nodiscard]] bool drops(Type type) const {
    return type == Type::attribute && claims_.drops_attributes;
  }

  [[nodiscard]] bool is_inside_what_is_dropped() const {
    if (open_.empty()) return false;
    const Unfinished& parent = open_.back();
    return parent.is_dropped || (drops(parent.type) && !parent.awaits_described());
  }

  // The element as this parser gives it.
  [[nodiscard]] Element merged(const Element& element) const {
    for (std::size_t at = 0; at < claims_.merges.size(); at += 3) {
      if (Type{claims_.merges[at]} != element.type) continue;
      std::string_view text = element.text;
      if (element.type == Type::verbatim_string) text.remove_prefix(verbatim_format);
      if (element.type == Type::boolean) text = text == "t" ? "1" : "0";
      return {Type{claims_.merges[at + 1]}, element.elements(), text};
    }
    return element;
  }

  void report(const Element& element) {
    if (is_aggregate(element.type)) return values_.aggregate(element.type, element.count);
    switch (element.type) {
      case Type::integer: return values_.integer(*integer_in(element.text));
      case Type::floating: return values_.floating(*double_in(element.text));
      case Type::boolean: return values_.boolean(element.text == "t");
      case Type::null: return values_.null();
      default: return values_.string(element.type, element.text);
    }
  }

  std::string_view rest_;
  Messages messages_;
  const Claims& claims_;
  Parsed& values_;
  std::vector<Unfinished> open_;
  Type last_type_ = Type::null;
};

}  // namespace

void Owed::work_out(std::string_view bytes, Messages messages, const Claims& claims) {
  values.clear();
  is_all = StrictReader{bytes, messages, claims, values}.read();
}

bool reads(const Claims& claims, Type type) {
  const auto first_byte = static_cast<char>(type);
  return has(claims.protocols == Protocols::resp2 ? resp2_types : all_types, first_byte) &&
         !has(claims.lacks, first_byte);
}

void require_sensible(const Claims& claims) {
  if (claims.lacks.find_first_not_of(all_types) != std::string_view::npos) {
    fail("the adapter's `lacks` may hold only these: " + std::string{all_types});
  }
  for (std::size_t at = 0; at < claims.merges.size(); at += 3) {
    const std::string_view rest = claims.merges.substr(at);
    const std::string_view pair = rest.substr(0, rest.find(' '));
    if (pair.size() != 2 || !has(possible_merges, pair)) {
      fail("the adapter's `merges` may hold only these, a space apart: " +
           std::string{possible_merges});
    }
  }
}

}  // namespace ae::fuzz
