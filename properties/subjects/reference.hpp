#pragma once

#include <memory>
#include <string>
#include <vector>

#include "properties/subjects/subject.hpp"

namespace ae::properties {

// Our own loop, with one poller and one clock.
struct Configuration {
  std::string name;
  std::unique_ptr<Subject> (*make)();
};

// Every poller with each clock, on the simulated kernel. Named POLLER_CLOCK.
std::vector<Configuration> reference_configurations();

}  // namespace ae::properties
