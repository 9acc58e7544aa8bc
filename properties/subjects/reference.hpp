#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "properties/subjects/parts.hpp"
#include "properties/subjects/subject.hpp"

namespace ae::properties {

// Our own loop, with one poller and one clock.
struct Configuration {
  std::string name;
  std::unique_ptr<Subject> (*make)();
  std::optional<Parts> parts{};  // absent on the real kernel
};

// Every poller with each clock, on the simulated kernel. Named POLLER_CLOCK.
std::vector<Configuration> reference_configurations();

}  // namespace ae::properties
