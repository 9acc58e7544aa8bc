#pragma once

#include <memory>
#include <string>
#include <vector>

#include "properties/subject.hpp"

namespace ae::properties {

// Our own loop on the simulated kernel, with one poller and one clock.
struct Configuration {
  std::string name;
  std::unique_ptr<Subject> (*make)();
};

std::vector<Configuration> reference_configurations();

}  // namespace ae::properties
