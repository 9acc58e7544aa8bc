#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sim_poller/runner/faults.hpp"
#include "sim_poller/runner/stage.hpp"
#include "sim_poller/text/text_file.hpp"

// The text of NAME.failure. docs/simulation.md describes it.
namespace ae::sim {

struct SavedFailure {
  std::string test;
  Schedule schedule;
  bool draws_faults = false;       // from the seed, as the search did; the schedule then lists none
  Fault drawn_kinds = Fault::all;  // those that the release that saved it had

  bool operator==(const SavedFailure&) const = default;
};

std::string to_text(const SavedFailure& saved, std::string_view remark);
SavedFailure parse_saved_failure(std::string_view text);  // throws FormatError

std::optional<std::uint64_t> whole_number(std::string_view digits);

}  // namespace ae::sim
