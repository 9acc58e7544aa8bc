#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "conformance/resp/cases/abilities.hpp"
#include "conformance/resp/cases/case.hpp"

// The cases that every run has. Redis 7.0 to 8.8 and Valkey 9.1 agree on their replies.
namespace ae::conformance {

// Those that are least likely to end a server come first.
std::vector<Case> built_in_cases(const Abilities& abilities);

// Adds the requests whose last reply is `word`.
void reflect(std::vector<Request>& requests, std::string word, Mirror mirror);

// Letters that show when a block of them is lost, doubled or moved.
std::string filler(std::size_t size);

}  // namespace ae::conformance
