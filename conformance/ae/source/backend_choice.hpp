#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "conformance/ae/command.hpp"

// Forks choose a backend by macros of every spelling, so we go by the names of files and macros.
namespace ae::conformance {

// "kqueue" for ae_kqueue or HAVE_KQUEUE; empty for a name that speaks of no backend.
std::string_view backend_named_in(std::string_view name);

// The macros that the conditionals of `source` test, and whose names speak of `backend`.
Words macros_that_choose(std::string_view backend, std::string_view source);

// The text of `loop`, line for line, but including this backend's file wherever it includes any
// backend's. Nothing if it includes none. Throws CannotJudge if this one's file is not there.
std::optional<std::string> including_backend(std::string_view backend,
                                             const std::filesystem::path& loop);

}  // namespace ae::conformance
