#include "sim_poller/runner/saved_failure.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <vector>

namespace ae::sim {
namespace {

constexpr std::string_view first_line = "ae-failure 1";
constexpr std::string_view blanks = " \t\r\xc2\xa0";  // and a web page's no-break space
constexpr std::size_t largest_file = std::size_t{1} << 20U;

using Words = std::vector<std::string>;

// In lower case, without the comment.
Words words_of(std::string_view line) {
  Words words(1);
  for (const char c : line.substr(0, line.find('#'))) {
    if (blanks.find(c) == std::string_view::npos) {
      words.back() += in_lower_case(c);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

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
  } else if (position == 3 && words == Words{"faults", "from-seed"}) {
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
  if (saved.draws_faults) text += "faults from-seed\n";
  for (const Injection& in : saved.schedule.faults) {
    text += "fault " + std::string{kind_of(in.fault).name} + ' ' + in.actor + ' ' +
            std::to_string(in.chance) + ' ' + std::to_string(in.amount) + "  # " + describe(in) +
            '\n';
  }
  return text;
}

SavedFailure parse_saved_failure(std::string_view text) {
  if (text.size() > largest_file) throw FormatError("it is over 1 MiB, which no saved failure is");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw FormatError("it is in UTF-16: save it as UTF-8");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const char newline = text.find('\n') == std::string_view::npos ? '\r' : '\n';

  SavedFailure saved;
  std::size_t position = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find(newline));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    try {
      if (const Words words = words_of(line); !words.empty()) read_line(words, position++, saved);
    } catch (const FormatError& error) {
      throw FormatError("line " + std::to_string(number) + ": " + error.what());
    }
  }
  if (position < 3) throw FormatError("it ends before its `seed` line");
  return saved;
}

SavedFailure read_saved_failure(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string text(largest_file + 1, '\0');
  file.read(text.data(), std::ssize(text));
  text.resize(static_cast<std::size_t>(file.gcount()));
  try {
    if (!file.is_open() || file.bad()) throw FormatError("it is not a file that can be read");
    return parse_saved_failure(text);
  } catch (const FormatError& error) {
    throw FormatError("cannot replay " + path + ": " + error.what());
  }
}

}  // namespace ae::sim
