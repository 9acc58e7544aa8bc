#include "bench/harness.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "real_pollers/descriptor_limit.hpp"
#include "tests/support/programs.hpp"

namespace ae::bench {

int rounds() {
  const char* setting = std::getenv("AE_BENCH_ROUNDS");
  return setting == nullptr ? 5 : std::stoi(setting);
}

bool wanted(const Table& table) {
  const char* filter = std::getenv("AE_BENCH_ONLY");
  return filter == nullptr || table.id.contains(filter);
}

void compare(const Table& table, const std::string& row, const std::vector<Contestant>& contestants,
             const std::vector<Ratio>& ratios) {
  if (!wanted(table)) return;
  std::vector<Samples> samples;
  for (const Contestant& contestant : contestants) samples.push_back({contestant.name, {}});
  for (int round = 0; round < rounds() * table.samples_a_round; ++round) {
    // Each round starts one further on, so that nobody always follows the same neighbour.
    for (std::size_t turn = 0; turn < contestants.size(); ++turn) {
      const std::size_t next = (turn + static_cast<std::size_t>(round)) % contestants.size();
      samples[next].values.push_back(contestants[next].trial());
    }
  }
  record(table, row, samples, ratios);
}

void record(const Table& table, const std::string& row, const std::vector<Samples>& samples,
            const std::vector<Ratio>& ratios) {
  using Json = nlohmann::ordered_json;
  Json line{{"version", 2},
            {"table", table.id},
            {"title", table.title},
            {"method", table.method},
            {"unit", table.unit},
            {"row_heading", table.row_heading},
            {"better", table.better == Better::lower ? "lower" : "higher"},
            {"plot", table.plot},
            {"row", row},
            {"samples", Json::object()},
            {"ratios", Json::array()}};
  for (const auto& [name, values] : samples) line["samples"][name] = values;
  for (const auto& [ours, against] : ratios) {
    line["ratios"].push_back({{"ours", ours}, {"against", against}});
  }
  fmt::print("{}\n", line.dump());
  fmt::print(stderr, "{}: {}\n", table.id, row);
}

double number_from(const std::vector<std::string>& command) {
  const auto [status, output] = test::run_program(command);
  char* end = nullptr;
  const double number = std::strtod(output.c_str(), &end);
  if (status != 0 || end == output.c_str()) {
    throw std::runtime_error(fmt::format("{} gave no figure, and status {}: {}",
                                         fmt::join(command, " "), status, output));
  }
  return number;
}

int run_group(const std::function<void()>& group) {
  raise_descriptor_limit(std::numeric_limits<int>::max());
  try {
    group();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench: {}\n", error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace ae::bench
