#pragma once

#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include "bench/server/probe_page.hpp"
#include "bench/server/subject.hpp"

namespace ae::bench {

// Times the iterations of one server's loop from inside it.
class IterationProbe {
 public:
  IterationProbe() {
    if (page_ == nullptr) throw std::runtime_error("cannot map " + path_);
  }
  IterationProbe(const IterationProbe&) = delete;
  IterationProbe& operator=(const IterationProbe&) = delete;
  ~IterationProbe() { munmap(page_, sizeof *page_); }

  // LD_PRELOAD cannot hold a path with a space in it.
  [[nodiscard]] Program in(Program program) const {
    program.environment = {{"LD_LIBRARY_PATH", test::build_folder / "bench"},
                           {"LD_PRELOAD", "libiteration_probe.so"},
                           {ProbePage::variable, path_}};
    return program;
  }

  // In nanoseconds of processor time.
  double longest_during(auto work) {
    let_iteration_end();
    page_->longest_nanoseconds = 0;
    work();
    let_iteration_end();
    if (page_->longest_nanoseconds == 0) throw std::runtime_error("the probe saw no iteration");
    return static_cast<double>(page_->longest_nanoseconds);
  }

  void advance_wall_clock(std::chrono::milliseconds step) {
    page_->seconds_ahead += step / std::chrono::seconds{1};
  }

 private:
  static void let_iteration_end() { std::this_thread::sleep_for(std::chrono::milliseconds{200}); }

  test::TemporaryFolder folder_;
  std::string path_ = folder_.write("page", std::string(sizeof(ProbePage), '\0'));
  ProbePage* page_ = ProbePage::map(path_.c_str());
};

}  // namespace ae::bench
