#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "conformance/resp/cases/abilities.hpp"
#include "conformance/resp/cases/case.hpp"
#include "sim_poller/choices.hpp"

// Cases that a seed chooses, and the places at which cases are cut.
namespace ae::conformance {

enum class Temper : std::uint8_t {
  tame,
  hostile,  // it may hold empty requests, and it ends in a malformed one
};

// Of all the reference's commands.
Case stream_of_commands(std::string name, Temper temper, sim::Choices& choose);

// Of words that are only sent back, on one connection or many.
Case stream_of_words(std::string name, Temper temper, Mirror mirror, sim::Choices& choose);

using Cuts = std::vector<std::size_t>;

Cuts random_cuts(const Case& one, sim::Choices& choose);

// A case's own cuts, if it has any. A small case is cut at every byte. A large one is cut around
// each header and each end of a word: at all of those places together, and at each alone.
std::vector<Cuts> ways_to_cut(const Case& one);

}  // namespace ae::conformance
