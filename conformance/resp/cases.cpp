#include "conformance/resp/cases.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "conformance/resp/recorded.hpp"
#include "conformance/resp/streams.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::ordered_json;

// JSON holds characters, in UTF-8. Each of the first 256 stands for one byte.
std::string bytes_from(const Json& characters) {
  std::string bytes;
  unsigned high_bits = 0;
  for (const char signed_unit : characters.get<std::string>()) {
    const unsigned unit = static_cast<unsigned char>(signed_unit);
    if (unit > 0xC3) throw std::invalid_argument("a character above \\u00ff stands for no byte");
    if (unit >= 0xC0) {
      high_bits = unit << 6U;
    } else {
      bytes += static_cast<char>(unit < 0x80 ? unit : high_bits | (unit & 0x3FU));
    }
  }
  return bytes;
}

std::string characters_from(std::string_view bytes) {
  std::string characters;
  for (const char signed_byte : bytes) {
    const auto byte = static_cast<unsigned char>(signed_byte);
    if (byte >= 0x80) characters += static_cast<char>(0xC0U | byte >> 6U);
    characters += static_cast<char>(byte < 0x80 ? byte : byte & 0xBFU);
  }
  return characters;
}

// Stops at the first thing that no case holds, before depth or width can cost anything.
Json parse_line(absl::string_view line) {
  using enum Json::parse_event_t;
  std::set<std::string> fields_left{"name", "send", "reply", "closed"};
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if ((event == object_start && depth != 0) || (event == array_start && depth != 1)) {
      throw std::invalid_argument("an array or object is out of place");
    }
    if (event == key && fields_left.erase(parsed.get<std::string>()) == 0) {
      throw std::invalid_argument("the field '" + parsed.get<std::string>() +
                                  "' is unknown or repeated");
    }
    return true;
  };
  return Json::parse(line.begin(), line.end(), check);
}

void add_pause(Case& one, const Json& length) {
  if (one.pauses() || !length.is_number_unsigned() || length < 1 || length > 10'000) {
    throw std::invalid_argument("a case may have one pause, of 1 to 10000 milliseconds");
  }
  one.pause = {one.send.size(), std::chrono::milliseconds{length.get<int>()}};
}

Case case_from(const Json& line) {
  Case one{.name = line.at("name").get<std::string>(),
           .send = {},
           .cuts = {},
           .expected = {bytes_from(line.at("reply")), line.at("closed").get<bool>()}};
  const Json& send = line.at("send");
  for (const Json& piece : send.is_array() ? send : Json::array({send})) {
    if (piece.is_number()) {
      add_pause(one, piece);
    } else if (const std::string bytes = bytes_from(piece); !bytes.empty()) {
      if (one.send.size() != one.pause.at) one.cuts.push_back(one.send.size());
      one.send += bytes;
    }
  }
  if (one.pauses() && one.pause.at == one.send.size()) {
    throw std::invalid_argument("nothing is sent after the pause");
  }
  return one;
}

// A request, and its reply.
using Exchange = std::pair<std::string_view, std::string_view>;

// No reply depends on how much longer than the pause the case takes.
Case across_a_pause(std::string name, std::initializer_list<Exchange> before,
                    std::initializer_list<Exchange> after) {
  Case one{.name = std::move(name), .send = {}, .cuts = {}, .expected = {}};
  const auto add = [&](std::initializer_list<Exchange> exchanges) {
    for (const auto& [request, reply] : exchanges) {
      one.send += as_multibulk(absl::StrSplit(std::string{request}, ' '));
      one.expected.bytes.append(reply).append("\r\n");
    }
  };
  add(before);
  one.pause = {one.send.size(), 200ms};  // two ticks of a server that reads its clock at 10 Hz
  add(after);
  return one;
}

}  // namespace

std::vector<std::string_view> Case::pieces() const {
  std::vector<std::string_view> all;
  std::size_t begin = 0;
  std::set<std::size_t> ends{cuts.begin(), cuts.end()};
  if (pause.at > 0) ends.insert(pause.at);
  for (const std::size_t cut : ends) {
    all.push_back(std::string_view{send}.substr(begin, cut - begin));
    begin = cut;
  }
  all.push_back(std::string_view{send}.substr(begin));
  return all;
}

std::vector<Case> parse_cases(std::string_view text) {
  using sim::FormatError;
  if (text.size() > sim::largest_text_file) {
    throw FormatError("it is larger than 1 MiB. Split it");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<Case> cases;
  std::size_t number = 0;
  for (const absl::string_view line : absl::StrSplit(std::string{text}, '\n')) {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    try {
      cases.push_back(case_from(parse_line(line)));
    } catch (const std::exception& mistake) {
      // The library's messages repeat the input, at any length and with any bytes.
      constexpr std::size_t longest = 200;
      throw FormatError(number, sim::printable(mistake.what(), longest) +
                                    R"(. A case looks like {"name": "ping", "send": "PING\r\n", )"
                                    R"("reply": "+PONG\r\n", "closed": false})");
    }
  }
  if (cases.empty()) throw FormatError("it holds no case");
  return cases;
}

std::string as_line(const Case& one) {
  Json pieces = Json::array();
  for (const std::string_view piece : one.pieces()) {
    if (one.pauses_before(piece)) pieces.push_back(one.pause.length.count());
    pieces.push_back(characters_from(piece));
  }
  const Json line{{"name", one.name},
                  {"send", pieces.size() == 1 ? pieces.front() : pieces},
                  {"reply", characters_from(one.expected.bytes)},
                  {"closed", one.expected.closed}};
  return line.dump(-1, ' ', /*ensure_ascii=*/true) + "\n";
}

std::vector<Case> built_in_cases() {
  std::vector<Case> cases = parse_cases(recorded_text);
  cases.push_back(across_a_pause("deadline-of-set",
                                 {{"SET a 1 PX 1", "+OK"}, {"SET b 1 PX 86400000", "+OK"}},
                                 {{"GET a", "$-1"}, {"GET b", "$1\r\n1"}}));
  cases.push_back(across_a_pause("deadline-of-pexpire",
                                 {{"MSET a 0 b 0 c 0 d 0", "+OK"},
                                  {"PEXPIRE a 1", ":1"},
                                  {"PEXPIRE b 1", ":1"},
                                  {"PEXPIRE c 1", ":1"},
                                  {"PEXPIRE d 1", ":1"}},
                                 {{"EXISTS a", ":0"},
                                  {"PTTL b", ":-2"},
                                  {"SET c 1 NX", "+OK"},
                                  {"INCR d", ":1"},
                                  {"PTTL d", ":-1"}}));
  return cases;
}

}  // namespace ae::conformance
