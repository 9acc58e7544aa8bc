#include "conformance/ae/watchdog.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <string>
#include <utility>

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;
using properties::Fate;

constexpr long most_resident_bytes = 512L << 20U;

std::chrono::nanoseconds processor_time(pid_t process) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &used);
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

// Asleep or stopped, and not merely waiting for a processor or a disk. See proc(5).
bool is_asleep(pid_t process) {
  std::string status;
  std::getline(std::ifstream{fmt::format("/proc/{}/stat", process)}, status, '\0');
  const std::size_t name_end = status.rfind(") ");
  return name_end == std::string::npos ||
         (status[name_end + 2] != 'R' && status[name_end + 2] != 'D');
}

long resident_bytes(pid_t process) {
  long size = 0;
  long resident = 0;
  std::ifstream{fmt::format("/proc/{}/statm", process)} >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

}  // namespace

std::optional<Fate> Watchdog::verdict() {
  const auto used_before = std::exchange(used_, processor_time(process_));
  if (!used_at_first_) used_at_first_ = used_;
  if (used_ - used_before >= 200us) {
    asleep_ = {};
  } else if (is_asleep(process_)) {
    asleep_ += tick;
  }
  if (resident_bytes(process_) > most_resident_bytes) return Fate::hoarded;
  if (used_ - *used_at_first_ > limits_.processor_time) return Fate::spun;
  if (asleep_ > limits_.time_asleep) return Fate::hung;
  return std::nullopt;
}

}  // namespace ae::conformance
