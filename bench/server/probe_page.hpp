#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

namespace ae::bench {

// What the benchmark shares with the library that it preloads into a server.
struct ProbePage {
  static constexpr const char* variable = "AE_PROBE_PAGE";  // names a file of this size

  // Null if it cannot.
  static ProbePage* map(const char* path) {
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    void* page = mmap(nullptr, sizeof(ProbePage), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return page == MAP_FAILED ? nullptr : static_cast<ProbePage*>(page);
  }

  std::atomic<std::int64_t> longest_nanoseconds;
  std::atomic<std::int64_t> seconds_ahead;  // of the wall clock
};

}  // namespace ae::bench
