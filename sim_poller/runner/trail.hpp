#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>

#include "sim_poller/runner/saved_failure.hpp"

namespace ae::sim {

// A file that names the run in progress, in the form of a saved failure. It is removed when the
// search ends, so it outlives only a program that took the runner with it. Unlike a signal handler,
// it needs no global state, and also covers a sanitizer's exit, a full stack and a hang.
class Trail {
 public:
  explicit Trail(std::filesystem::path path);
  Trail(const Trail&) = delete;
  Trail& operator=(const Trail&) = delete;
  ~Trail();

  [[nodiscard]] bool is_open() const { return file_.is_open(); }
  void mark(const SavedFailure& next_run);

 private:
  std::filesystem::path path_;
  std::ofstream file_;
  std::size_t size_ = 0;
};

}  // namespace ae::sim
