#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "sim_poller/runner/faults.hpp"
#include "sim_poller/runner/world.hpp"

// The text of NAME.failure. docs/simulation.md describes it.
namespace ae::sim {

struct SavedFailure {
  std::string test;
  Schedule schedule;
  bool draws_faults = false;  // from the seed, as the search did; the schedule then lists none

  bool operator==(const SavedFailure&) const = default;
};

// Its message names the place and the cause.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string to_text(const SavedFailure& saved, std::string_view remark);
SavedFailure parse_saved_failure(std::string_view text);
SavedFailure read_saved_failure(const std::string& path);

std::optional<std::uint64_t> whole_number(std::string_view digits);

}  // namespace ae::sim
