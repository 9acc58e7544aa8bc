#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bench/server/subject.hpp"

// Each workload starts the program, and returns its processor time in nanoseconds for each unit.
namespace ae::bench {

using Measurement = std::function<double(const Program&)>;

// Of keys drawn from 100,000 that exist.
enum class Command : std::uint8_t { get, set };
Measurement requests(Command command, std::size_t connections, std::size_t pipeline);

struct Workload {
  std::string name;  // with the unit
  Measurement measure;
};

extern const std::vector<Workload> other_workloads;

// The most processor time, in nanoseconds, that one iteration of the server's loop takes.
struct Stalls {
  double growth = 0;
  double expiry = 0;
  double compaction = 0;
  double flush = 0;
};
Stalls longest_iterations(const Program& program, std::size_t keys);

}  // namespace ae::bench
