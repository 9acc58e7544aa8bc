#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/ae/agent/entry_points.hpp"

// Recognises ae's functions under the names that forks give them.
namespace ae::conformance {

using FunctionNames = std::map<Function, std::string>;

inline constexpr std::string_view adapter_advice =
    "Judge it through a short adapter, as docs/forks.md shows";

// As SPEC.md has it, such as "aeCreateEventLoop".
std::string usual_name(Function function);

// Which of `symbols` are ae's functions. Letter case, underscores and C++ mangling make no
// difference, and any prefix or namespace that they share may stand for "ae".
FunctionNames find_functions(const std::vector<std::string>& symbols);

// The usual names of the essential functions that were not found.
std::vector<std::string> essentials_lacking(const FunctionNames& found);

// A symbol as its source spells it, with its namespace and without its parameters.
std::string source_name(const std::string& symbol);

// In lower case, with only its letters and digits.
std::string bare(std::string_view name);

}  // namespace ae::conformance
