#include "conformance/resp/cases.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <nlohmann/json.hpp>

#include "conformance/resp/recorded.hpp"
#include "properties/text_file.hpp"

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

Case case_from(const Json& line) {
  Case one{.name = line.at("name").get<std::string>(),
           .send = {},
           .cuts = {},
           .expected = {bytes_from(line.at("reply")), line.at("closed").get<bool>()}};
  const Json& send = line.at("send");
  for (const Json& piece : send.is_array() ? send : Json::array({send})) {
    if (!one.send.empty()) one.cuts.push_back(one.send.size());
    one.send += bytes_from(piece);
  }
  return one;
}

}  // namespace

std::vector<std::string_view> Case::pieces() const {
  std::vector<std::string_view> all;
  std::size_t begin = 0;
  for (const std::size_t cut : cuts) {
    all.push_back(std::string_view{send}.substr(begin, cut - begin));
    begin = cut;
  }
  all.push_back(std::string_view{send}.substr(begin));
  return all;
}

std::vector<Case> parse_cases(std::string_view text) {
  using properties::FormatError;
  if (text.size() > properties::largest_text_file) {
    throw FormatError("it is larger than 1 MiB. Split it");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<Case> cases;
  std::size_t number = 0;
  for (const absl::string_view line : absl::StrSplit(std::string{text}, '\n')) {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    try {
      cases.push_back(case_from(Json::parse(line.begin(), line.end())));
    } catch (const std::exception& mistake) {
      throw FormatError(number, std::string{mistake.what()} +
                                    R"(. A case looks like {"name": "ping", "send": "PING\r\n", )"
                                    R"("reply": "+PONG\r\n", "closed": false})");
    }
  }
  if (cases.empty()) throw FormatError("it holds no case");
  return cases;
}

std::string as_line(const Case& one) {
  Json pieces = Json::array();
  for (const std::string_view piece : one.pieces()) pieces.push_back(characters_from(piece));
  const Json line{{"name", one.name},
                  {"send", one.cuts.empty() ? pieces.front() : pieces},
                  {"reply", characters_from(one.expected.bytes)},
                  {"closed", one.expected.closed}};
  return line.dump(-1, ' ', /*ensure_ascii=*/true) + "\n";
}

std::vector<Case> recorded_cases() { return parse_cases(recorded_text); }

}  // namespace ae::conformance
