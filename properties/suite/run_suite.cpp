#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "properties/properties.hpp"
#include "sim_poller/text/quoting.hpp"

namespace ae::properties {
namespace {

constexpr std::string_view default_parameters = "seed=1 max_success=150";

constexpr std::string_view usage = R"(
The property suite takes GoogleTest's options, such as --gtest_filter='Timers.*', and these:

  --fresh-seed          draw a new seed and print it, in place of the fixed one
  RC_PARAMS="..."       in the environment: seed=7, max_success=10000 or reproduce=...
  AE_POLLER=NAME        in the environment: test only the configurations whose names begin so
)";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<Configuration> picked_from(std::vector<Configuration> configurations) {
  std::vector<std::string> names;
  for (const Configuration& each : configurations) names.push_back(each.name);
  const std::string wanted = variable("AE_POLLER");
  std::erase_if(configurations, [&](const auto& each) { return !each.name.starts_with(wanted); });
  if (names.empty()) throw std::invalid_argument("run_suite was given no configuration to test");
  if (configurations.empty()) {
    throw std::invalid_argument(fmt::format("AE_POLLER is {}, which begins none of: {}",
                                            sim::in_quotes(wanted), fmt::join(names, ", ")));
  }
  return configurations;
}

// The environment is RapidCheck's one public way in. The last value of each name counts.
void configure_rapidcheck(std::span<char*> options) {
  std::string parameters = fmt::format("{} {}", default_parameters, variable("RC_PARAMS"));
  for (const std::string_view option : options) {
    if (option != "--fresh-seed") {
      throw std::invalid_argument("there is no option " + sim::in_quotes(option));
    }
    const std::string seed = fmt::format("seed={}", std::random_device{}());
    fmt::print(stderr, "This run has a fresh seed. To repeat it, add {} to RC_PARAMS.\n", seed);
    parameters += ' ' + seed;
  }
  setenv("RC_PARAMS", parameters.c_str(), /*replace=*/1);
}

}  // namespace

int run_suite(int argc, char** argv, std::vector<Configuration> configurations) {
  testing::InitGoogleTest(&argc, argv);  // which takes its own options away
  const std::span options{argv + 1, argv + argc};
  for (const std::string_view option : options) {
    if (option != "--help" && option != "-h") continue;
    fmt::print("{}", usage);
    return 0;
  }
  try {
    set_configurations_under_test(picked_from(std::move(configurations)));
    configure_rapidcheck(options);
  } catch (const std::invalid_argument& mistake) {
    fmt::print(stderr, "{}\n{}", mistake.what(), usage);
    return 2;
  }
  return RUN_ALL_TESTS();
}

}  // namespace ae::properties
