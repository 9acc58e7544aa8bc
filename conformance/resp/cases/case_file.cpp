#include "conformance/resp/cases/case_file.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "conformance/resp/cases/traits.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::conformance {
namespace {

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
Json parse_line(std::string_view line) {
  using enum Json::parse_event_t;
  constexpr int depth_of_a_join_in_an_array = 3;
  std::set<std::string> fields_left{"name",         "send",        "reply",       "closed",
                                    "connections",  "pipelined",   "slow_reader", "half_close",
                                    "short_writes", "other_resets"};
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if ((event == object_start || event == array_start) && depth > depth_of_a_join_in_an_array) {
      throw std::invalid_argument("an array or object is out of place");
    }
    if (event != key) return true;
    const auto field = parsed.get<std::string>();
    if (depth == 1 ? fields_left.erase(field) == 0 : field != "join") {
      throw std::invalid_argument("the field '" + field + "' is unknown or repeated");
    }
    return true;
  };
  return Json::parse(line.begin(), line.end(), check);
}

std::size_t number_up_to(std::size_t most, const Json& number, const char* rule) {
  if (!number.is_number_unsigned() || number < 1 || number > most)
    throw std::invalid_argument(rule);
  return number.get<std::size_t>();
}

// The cases of one file.
class Reader {
 public:
  Case case_from(const Json& line) {
    Case one{.name = line.at("name").get<std::string>(), .requests = {}};
    one.connections =
        number_up_to(256, line.value("connections", Json(1U)), "connections is from 1 to 256");
    one.pipelined = line.value("pipelined", true);
    one.slow_reader = line.value("slow_reader", false);
    one.half_close = line.value("half_close", false);
    one.short_writes = line.value("short_writes", false);
    one.other_resets = line.value("other_resets", false);
    read_pieces(line.at("send"), one);
    one.expected = {expanded(line.at("reply")), line.at("closed").get<bool>()};
    spend(one.connections - 1, one.bytes().size() + one.expected.bytes.size());
    // The reference has no clock.
    one.is_modelled = !one.pauses() && modelled(one).expected == one.expected;
    one.aim = aim_of(one);
    return one;
  }

 private:
  void spend(std::size_t times, std::size_t bytes) {
    if (bytes > 0 && times > room_ / bytes) {
      throw std::invalid_argument("the cases come to more than 32 MiB. Split the file");
    }
    room_ -= times * bytes;
  }

  std::string expanded(const Json& text) {
    if (!text.is_object()) return bytes_from(text);
    if (!text.contains("join") || !text.at("join").is_array()) {
      throw std::invalid_argument("an array or object is out of place");
    }
    std::string bytes;
    std::size_t times = 1;
    for (const Json& part : text.at("join")) {
      if (part.is_number()) {
        times = number_up_to(SIZE_MAX, part, "a string is repeated a whole number of times");
        continue;
      }
      const std::string unit = bytes_from(part);
      spend(times, unit.size());
      for (; times > 0 && !unit.empty(); --times) bytes += unit;
      times = 1;
    }
    return bytes;
  }

  void read_pieces(const Json& send, Case& one) {
    std::string bytes;
    std::vector<std::size_t> cuts;
    Pause pause;
    for (const Json& piece : send.is_array() ? send : Json::array({send})) {
      if (piece.is_number()) {
        const std::size_t most = pause.length.count() == 0 ? 10'000 : 0;
        pause = {bytes.size(),
                 std::chrono::milliseconds(number_up_to(
                     most, piece, "a case may have one pause, of 1 to 10000 milliseconds"))};
      } else if (const std::string more = expanded(piece); !more.empty()) {
        if (bytes.size() != pause.at) cuts.push_back(bytes.size());
        bytes += more;
      }
    }
    if (pause.length.count() > 0 && pause.at == bytes.size()) {
      throw std::invalid_argument("nothing is sent after the pause");
    }
    // Each costs far more memory than its bytes.
    spend(static_cast<std::size_t>(std::ranges::count(bytes, '\n')), 16);
    one.requests = requests_in(bytes);
    for (Request& request : one.requests) {
      if (pause.at < request.bytes.size()) {
        request.pause = pause;
        break;
      }
      pause.at -= request.bytes.size();
    }
    one = with_cuts(std::move(one), cuts);
  }

  std::size_t room_ = 32 * largest_size;
};

struct Repetition {
  std::size_t unit = 1;
  std::size_t times = 1;
};

// The one that `bytes` begin with, if it is long enough to be worth writing so.
Repetition first_repetition(std::string_view bytes) {
  constexpr std::size_t longest_unit = 512;
  constexpr std::size_t shortest_run = 300;
  for (std::size_t unit = 1; unit <= std::min(longest_unit, bytes.size() / 3); ++unit) {
    const auto repeated = std::ranges::mismatch(bytes.substr(unit), bytes).in2 - bytes.begin();
    const std::size_t times = 1 + static_cast<std::size_t>(repeated) / unit;
    if (times >= 3 && times * unit >= shortest_run) return {unit, times};
  }
  return {};
}

Json abridged(std::string_view bytes) {
  Json parts = Json::array();
  std::string plain;
  while (!bytes.empty()) {
    const auto [unit, times] = first_repetition(bytes);
    if (times == 1) {
      plain += bytes.front();
    } else {
      if (!plain.empty()) parts.push_back(characters_from(std::exchange(plain, {})));
      parts.push_back(times);
      parts.push_back(characters_from(bytes.substr(0, unit)));
    }
    bytes.remove_prefix(unit * times);
  }
  if (parts.empty()) return characters_from(plain);
  if (!plain.empty()) parts.push_back(characters_from(plain));
  return {{"join", parts}};
}

// The library's messages begin with its own error code, and with "line 1" whichever line it was
// given. They go on to repeat the input, at any length and with any bytes.
std::string cause_of(const std::exception& mistake) {
  std::string_view cause = mistake.what();
  if (cause.starts_with("[json.")) cause.remove_prefix(cause.find(' ') + 1);
  if (cause.starts_with("parse error at line 1, ")) cause.remove_prefix(cause.find("column"));
  constexpr std::size_t longest = 200;
  return sim::printable(cause, longest);
}

}  // namespace

std::vector<Case> parse_cases(std::string_view text) {
  using sim::FormatError;
  Reader reader;
  std::vector<Case> cases;
  std::size_t number = 0;
  for (const std::string_view line : sim::whole_lines_of(text)) {
    ++number;
    if (line.find_first_not_of(" \t\v\f") == std::string_view::npos) continue;
    try {
      cases.push_back(reader.case_from(parse_line(line)));
    } catch (const std::exception& mistake) {
      throw FormatError(number,
                        cause_of(mistake) +
                            R"(. Each line is one case, such as {"name": "ping", )"
                            R"("send": "PING\r\n", "reply": "+PONG\r\n", "closed": false})");
    }
  }
  if (cases.empty()) throw FormatError("it holds no case");
  return cases;
}

std::string as_line(const Case& one) {
  const std::string bytes = one.bytes();
  Case written = one;
  written.pipelined = true;  // which has a field of its own, and makes no cuts
  Json pieces = Json::array();
  for (const Piece& piece : pieces_of(written)) {
    if (piece.pause.count() > 0) pieces.push_back(piece.pause.count());
    pieces.push_back(
        abridged(std::string_view{bytes}.substr(piece.begin, piece.end - piece.begin)));
  }
  Json line{{"name", one.name},
            {"send", pieces.size() == 1 ? pieces.front() : pieces},
            {"reply", abridged(one.expected.bytes)},
            {"closed", one.expected.closed}};
  if (one.connections > 1) line["connections"] = one.connections;
  if (!one.pipelined && one.requests.size() > 1) line["pipelined"] = false;
  if (one.slow_reader) line["slow_reader"] = true;
  if (one.half_close) line["half_close"] = true;
  if (one.short_writes) line["short_writes"] = true;
  if (one.other_resets) line["other_resets"] = true;
  return line.dump(-1, ' ', /*ensure_ascii=*/true) + "\n";
}

}  // namespace ae::conformance
