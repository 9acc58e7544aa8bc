#include <algorithm>
#include <charconv>
#include <cstdio>

#include "fuzz/kit/fingerprints.hpp"
#include "fuzz/kit/owed.hpp"
#include "fuzz/kit/reply_generator.hpp"
#include "fuzz/parser_oracles.hpp"

namespace ae::fuzz {
namespace {

constexpr std::size_t most_repeated_bytes = 1'000'000;
constexpr std::size_t most_bytes_as_words = 150'000;  // over twice Redis's longest line
constexpr std::size_t longest_to_trickle = 4096;

// Kept from one input to the next, because under ASan allocating costs more than parsing.
struct Workspace {
  std::string expanded;
  std::string written;
  Owed owed;
  Parsed whole;
  Parsed other;
} workspace;

// ---- What the claims allow ----------------------------------------------------------------------

// Any digits after a type count as a header, since a lenient parser may take them for one.
double memory_for_declared_sizes(std::string_view bytes, const Claims& claims) {
  double allowed = 0;
  for (std::size_t at = 0; (at = bytes.find_first_of("*%|~>$!=", at)) != bytes.npos;) {
    const Type type{bytes[at++]};
    const std::string_view digits = bytes.substr(at + (bytes.substr(at).starts_with('+') ? 1 : 0));
    std::size_t size = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), size);
    const std::size_t limit = has_length(type) ? claims.longest_string : claims.most_elements;
    const std::size_t each =
        has_length(type) ? claims.memory_per_declared_byte : claims.memory_per_declared_element;
    allowed += static_cast<double>(std::min(size, limit)) * static_cast<double>(each) *
               (has_pairs(type) ? 2 : 1);
  }
  return allowed;
}

// In floating point, where no claim can overflow.
bool may_hold(std::size_t memory, std::string_view bytes, const Claims& claims) {
  const double excess =
      static_cast<double>(memory) - static_cast<double>(claims.memory_at_rest) -
      static_cast<double>(claims.memory_per_byte) * static_cast<double>(bytes.size());
  return excess <= 0 || excess <= memory_for_declared_sizes(bytes, claims);
}

bool is_within(const Claims& claims, const Parsed& requests) {
  for (std::string_view records = requests.records(); !records.empty();) {
    const Element element = Parsed::take_element(records);
    if (element.count > claims.most_elements || element.text.size() > claims.longest_string) {
      return false;
    }
  }
  return true;
}

// The input as one request, cut down to the most that the parser claims to read.
std::string_view as_request(std::string_view bytes, const Claims& claims) {
  std::vector<std::string_view> words = as_words(bytes);
  words.resize(std::min(words.size(), claims.most_elements));
  std::string& wire = workspace.written;
  wire.clear();
  write({.type = Type::array, .count = words.size()}, wire);
  for (const std::string_view word : words) {
    write({.type = Type::bulk_string, .text = word.substr(0, claims.longest_string)}, wire);
  }
  return wire;
}

// ---- Comparing ----------------------------------------------------------------------------------

bool have_same_values(const Parsed& one, const Parsed& other) {
  return one.records() == other.records() || fingerprints_of(one) == fingerprints_of(other);
}

bool is_paid(const Owed& owed, const Parsed& parsed) {
  if (owed.is_all && parsed.failed()) return false;
  const std::string_view records = owed.values.records();
  if (owed.is_all ? parsed.records() == records : parsed.records().starts_with(records))
    return true;

  const std::vector<Fingerprint> expected = fingerprints_of(owed.values);
  std::vector<Fingerprint> actual = fingerprints_of(parsed);
  if (!owed.is_all && actual.size() > expected.size()) actual.resize(expected.size());
  return std::ranges::equal(expected, actual, [](const Fingerprint& due, const Fingerprint& given) {
    return due.has_repeats || due == given;
  });
}

std::string described(const Parsed& parsed) {
  return parsed.wire() + (parsed.failed() ? "<error: " + parsed.error() + ">" : "");
}

// ---- The oracles --------------------------------------------------------------------------------

// One parser's runs on one input.
class Examination {
 public:
  Examination(const ParseStream& parse, Messages messages, const Claims& claims,
              std::string_view input)
      : parse_(parse), messages_(messages), claims_(claims), seed_(seed_from(input)) {
    require_sensible(claims);
  }

  void deliver_whole(std::string_view bytes) const {
    deliver({bytes, Delivery::whole}, owed_for(bytes), workspace.other);
  }

  // Returns what the parser makes of the whole.
  const Parsed& deliver_each_way(std::string_view bytes) const {
    const Owed* owed = owed_for(bytes);
    const Parsed& whole = deliver({bytes, Delivery::whole}, owed, workspace.whole);
    if (!claims_.oracles.splitting) return whole;
    for (const Delivery delivery : {Delivery::a_byte_at_a_time, Delivery::in_pieces}) {
      if (delivery == Delivery::a_byte_at_a_time && bytes.size() > longest_to_trickle) continue;
      const Sent sent{bytes, delivery};
      require_same_result(sent, whole, deliver(sent, owed, workspace.other));
    }
    return whole;
  }

  void require_round_trip(const Parsed& requests) const {
    if (requests.records().empty() || !is_within(claims_, requests)) return;
    std::string& bytes = workspace.written;
    bytes.clear();
    requests.write_to(bytes);
    if (bytes.size() > claims_.longest_message) return;
    const Sent sent{bytes, Delivery::whole};
    const Parsed& again = deliver(sent, nullptr, workspace.other);
    if (!again.failed() && again.records() == requests.records()) return;
    show_sent(sent);
    show_difference(bytes, described(again));
    fail("requests that were parsed and written out parse differently (oracle round_trip)");
  }

 private:
  struct Sent {
    std::string_view bytes;
    Delivery delivery;
  };

  // Null if values are not checked.
  [[nodiscard]] const Owed* owed_for(std::string_view bytes) const {
    if (!claims_.oracles.values) return nullptr;
    workspace.owed.work_out(bytes, messages_, claims_);
    return &workspace.owed;
  }

  const Parsed& deliver(const Sent& sent, const Owed* owed, Parsed& parsed) const {
    parsed.clear();
    Stream stream{sent.bytes, sent.delivery, seed_, parsed};
    parse_(stream);
    if (claims_.oracles.memory && !may_hold(stream.memory_held(), sent.bytes, claims_)) {
      show_sent(sent);
      std::fprintf(stderr, "It then held %zu bytes.\n", stream.memory_held());
      fail("the parser holds memory out of proportion to its input (oracle memory)");
    }
    if (owed != nullptr && !is_paid(*owed, parsed)) {
      show_sent(sent);
      show_difference(owed->values.wire(), described(parsed));
      if (parsed.failed()) std::fputs("If it refused on purpose, claim that limit.\n", stderr);
      fail(messages_ == Messages::requests
               ? "a well-formed request does not parse as its words (oracle values)"
               : "a well-formed reply does not parse as its value (oracle values)");
    }
    return parsed;
  }

  void require_same_result(const Sent& sent, const Parsed& whole, const Parsed& split) const {
    // A parser may apply these two limits only to what it has to keep for the next piece.
    const bool may_fill_a_buffer =
        sent.bytes.size() > std::min(claims_.longest_line, claims_.longest_message);
    if (may_fill_a_buffer && (whole.failed() || split.failed())) return;
    const bool same_end = whole.failed() == split.failed() &&
                          (!claims_.oracles.error_text || whole.error() == split.error());
    const bool same_values = have_same_values(whole, split);
    if (same_end && same_values) return;
    show_sent(sent);
    show_difference(described(whole), described(split));
    fail(same_values && whole.failed() == split.failed()
             ? "the text of the error depends on how the bytes are split (oracle error_text)"
             : "the result depends on how the bytes are split (oracle splitting)");
  }

  static void show_sent(const Sent& sent) {
    const char* how = sent.delivery == Delivery::whole       ? "whole"
                      : sent.delivery == Delivery::in_pieces ? "in pieces"
                                                             : "a byte at a time";
    std::fprintf(stderr, "The parser was sent %zu bytes, %s:\n", sent.bytes.size(), how);
    show("  sent    ", sent.bytes);
  }

  const ParseStream& parse_;
  Messages messages_;
  const Claims& claims_;
  std::uint64_t seed_;
};

}  // namespace

void check_requests(const ParseStream& parse, std::string_view input, const Claims& claims) {
  const Examination examination{parse, Messages::requests, claims, input};
  expand(input, most_repeated_bytes, workspace.expanded);
  const std::string_view bytes = workspace.expanded;
  const Parsed& requests = examination.deliver_each_way(bytes);
  if (claims.oracles.round_trip) examination.require_round_trip(requests);
  if (!claims.oracles.values) return;
  const std::size_t longest = input.size() + most_bytes_as_words;
  examination.deliver_whole(as_request(bytes.substr(0, longest), claims));
}

void check_replies(const ParseStream& parse, std::string_view input, const Claims& claims) {
  const Examination examination{parse, Messages::replies, claims, input};
  expand(input, most_repeated_bytes, workspace.expanded);
  examination.deliver_each_way(workspace.expanded);
  examination.deliver_each_way(generate_replies(input, claims));
}

std::vector<std::string_view> as_words(std::string_view bytes) {
  constexpr std::size_t words_in_most = 16;
  std::vector<std::string_view> words;
  words.reserve(words_in_most);
  for (std::size_t end = 0; (end = bytes.find(' ')) != bytes.npos;) {
    words.push_back(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
  }
  words.push_back(bytes);
  return words;
}

}  // namespace ae::fuzz
