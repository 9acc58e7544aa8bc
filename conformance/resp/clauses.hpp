#pragma once

#include <absl/strings/ascii.h>

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/report/report.hpp"
#include "conformance/resp/cases.hpp"
#include "resp/request_reader.hpp"

// The clauses that resp-conform reports, and which of them a case tests.
namespace ae::conformance {

enum class Rule : std::uint8_t {
  multibulk,
  inline_form,
  unfinished,
  malformed,
  unknown,
  wording,
  commands,
  expiry,
  transactions,
  streams,
  split,
  split_malformed,
  alive,
};

// In the order of Rule.
inline std::vector<Row> blank_rows() {
  return {
      {"WIRE-1", Level::must, "Multibulk requests are read, and answered in order"},
      {"WIRE-2", Level::must, "Inline requests are split into words as Redis splits them"},
      {"WIRE-3", Level::must, "An empty or unfinished request gets no reply"},
      {"ERROR-1", Level::must, "A malformed request gets an error, and ends the connection"},
      {"ERROR-2", Level::must, "An unknown command gets one error, whatever bytes it holds"},
      {"ERROR-3", Level::should, "Errors are in Redis's words"},
      {"CMD-1", Level::must, "Commands on strings, keys and the connection reply as recorded"},
      {"CMD-2", Level::must, "Commands on expiry reply as recorded, and keys expire"},
      {"CMD-3", Level::must, "Transactions reply as recorded"},
      {"CMD-4", Level::must, "Generated streams get the reference's replies"},
      {"SPLIT-1", Level::must, "Requests get the same replies however they are split"},
      {"SPLIT-2", Level::must, "A malformed request is refused however it is split"},
      {"ALIVE-1", Level::must, "No case stops the server from serving another connection"},
  };
}

inline std::vector<std::string> commands_in_order(std::string_view bytes) {
  std::vector<std::string> names;
  resp::RequestReader reader;
  for (resp::Batch batch; reader.read(bytes, batch);) {
    for (const auto request : batch)
      names.push_back(absl::AsciiStrToUpper(std::string{request[0]}));
  }
  return names;
}

inline std::set<std::string> commands_in(std::string_view bytes) {
  const std::vector<std::string> names = commands_in_order(bytes);
  return {names.begin(), names.end()};
}

inline bool expects(const Case& one, std::string_view text) {
  return one.expected.bytes.find(text) != std::string::npos;
}

inline bool is_malformed(const Case& one) {
  return one.expected.closed && expects(one, "-ERR Protocol error");
}

// The clause that a case tests when it is sent whole.
inline Rule rule_for(const Case& one) {
  if (is_malformed(one)) return Rule::malformed;
  if (one.name.starts_with("stream-")) return Rule::streams;
  if (one.pauses()) return Rule::expiry;
  if (one.expected.bytes.empty()) return Rule::unfinished;
  if (!one.send.starts_with('*')) return Rule::inline_form;
  const std::set<std::string> names = commands_in(one.send);
  if (names.contains("MULTI") || names.contains("EXEC")) return Rule::transactions;
  if (expects(one, "-ERR unknown command")) return Rule::unknown;
  if (names.contains("TTL") || names.contains("EXPIRE")) return Rule::expiry;
  return one.name.starts_with("cmd-") ? Rule::commands : Rule::multibulk;
}

}  // namespace ae::conformance
