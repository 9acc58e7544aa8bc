#include "sim_poller/runner/saved_failure.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

namespace ae::sim {
namespace {

constexpr std::string_view first_line = "ae-failure 1";

using Words = std::vector<std::string>;

std::uint64_t number_in(const std::string& word, std::uint64_t least, std::uint64_t most) {
  const auto number = whole_number(word);
  if (number && *number >= least && *number <= most) return *number;
  throw FormatError("expected a number from " + std::to_string(least) + " to " +
                    std::to_string(most) + ", not " + in_quotes(word));
}

Injection injection_in(const Words& words) {
  if (words.size() != 5) throw FormatError("expected `fault KIND ACTOR CHANCE AMOUNT`");
  const auto* const kind = std::ranges::find(fault_kinds, words[1], &FaultKind::name);
  if (kind == fault_kinds.end()) {
    std::string known;
    for (const FaultKind& each : fault_kinds) known.append(" ").append(each.name);
    throw FormatError("no fault is called " + in_quotes(words[1]) + "; the kinds are" + known);
  }
  return {kind->fault, words[2], number_in(words[3], 1, UINT64_MAX),
          number_in(words[4], kind->least, kind->most)};
}

// The lines come in a fixed order; `position` counts those that say something.
void read_line(const Words& words, std::size_t position, SavedFailure& saved) {
  const auto value_of = [&](const char* key, std::string_view form) {
    if (words.size() == 2 && words[0] == key) return words[1];
    throw FormatError("expected `" + std::string{form} + "`, not " + in_quotes(words[0]));
  };
  const auto says = [&](std::initializer_list<std::string_view> expected) {
    return std::ranges::equal(words, expected);
  };
  if (position == 0) {
    const std::string version = value_of("ae-failure", first_line);
    if (version == "1") return;
    throw FormatError("this release reads version 1, not " + in_quotes(version) +
                      ": run the test again to save the failure afresh");
  }
  if (position == 1) {
    saved.test = word_for(value_of("test", "test NAME"));
  } else if (position == 2) {
    saved.schedule.seed = number_in(value_of("seed", "seed NUMBER"), 0, UINT64_MAX);
  } else if (saved.draws_faults) {
    throw FormatError("nothing may follow `faults from-seed`");
  } else if (position == 3 && says({"faults", "from-seed"})) {
    saved.draws_faults = true;
    saved.drawn_kinds = Fault::all - Fault::slow_connect;
  } else if (position == 3 && says({"faults", "from-seed", "2"})) {
    saved.draws_faults = true;
  } else if (words[0] != "fault") {
    throw FormatError("expected `fault`, not " + in_quotes(words[0]));
  } else if (saved.schedule.faults.size() == Injector::most_faults) {
    throw FormatError("a run has at most " + std::to_string(Injector::most_faults) + " faults");
  } else {
    saved.schedule.faults.push_back(injection_in(words));
  }
}

}  // namespace

std::optional<std::uint64_t> whole_number(std::string_view digits) {
  std::uint64_t number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  return error == std::errc{} && stop == end ? std::optional{number} : std::nullopt;
}

std::string to_text(const SavedFailure& saved, std::string_view remark) {
  std::string text = std::string{first_line} + "\ntest " + saved.test + "  # " +
                     std::string{remark} + "\nseed " + std::to_string(saved.schedule.seed) + '\n';
  if (saved.draws_faults) text += "faults from-seed 2\n";
  for (const Injection& in : saved.schedule.faults) {
    text += "fault " + std::string{kind_of(in.fault).name} + ' ' + in.actor + ' ' +
            std::to_string(in.chance) + ' ' + std::to_string(in.amount) + "  # " + describe(in) +
            '\n';
  }
  return text;
}

SavedFailure parse_saved_failure(std::string_view text) {
  SavedFailure saved;
  std::size_t position = 0;
  for (const Line& line : lines_of(text)) {
    try {
      read_line(line.words, position++, saved);
    } catch (const FormatError& error) {
      throw FormatError(line.number, error.what());
    }
  }
  if (position < 3) throw FormatError("it ends before its `seed` line");
  return saved;
}

}  // namespace ae::sim
