#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "properties/scenario/scenario.hpp"

// Every scenario within a small scope. docs/evidence.md states the scopes in words.
namespace ae::properties {

// A product: a scenario is one alternative from each part, in order.
struct Family {
  using Fragment = std::vector<Step>;
  using Part = std::vector<Fragment>;

  [[nodiscard]] std::uint64_t size() const;
  Scenario operator[](std::uint64_t number) const;

  std::string_view name;
  std::vector<Part> parts;
};

enum class Scope : std::uint8_t { small, full };

std::vector<Family> families_in(Scope scope);

}  // namespace ae::properties
