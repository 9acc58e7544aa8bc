// The input is a scenario file. It is refused with a message fit to print, or else it survives
// being written and read again, and the loop conforms on it.
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <optional>

#include "fuzz/reference_loops.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::fuzz {
namespace {

using properties::Scenario;

std::optional<Scenario> read(std::string_view file) {
  try {
    return properties::parse_scenario(file);
  } catch (const sim::FormatError& refusal) {
    constexpr std::size_t longest_message = 1000;
    const std::string_view message = refusal.what();
    require(!message.empty() && message.size() <= longest_message, "a refusal is empty or huge");
    require(std::ranges::none_of(bytes_of(message), [](std::uint8_t byte) { return byte < ' '; }),
            "a refusal carries a control character");
    return std::nullopt;
  }
}

std::string as_saved_on_windows(const std::string& file) {
  return "\xEF\xBB\xBF" + absl::StrReplaceAll(file, {{"\n", "\r\n"}});
}

}  // namespace

void test_one(std::string_view input) {
  const std::optional<Scenario> scenario = read(input);
  if (!scenario) return;
  const std::string written = text(*scenario);
  require(read(written) == scenario, "writing and reading changes the scenario:\n" + written);
  require(read(as_saved_on_windows(written)) == scenario, "CRLF or a BOM changes the scenario");
  require_conformance(reference_loops()[scenario->seed % reference_loops().size()], *scenario);
}

}  // namespace ae::fuzz
