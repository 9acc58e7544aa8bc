#include "sim_poller/runner/trail.hpp"

#include <system_error>
#include <utility>

namespace ae::sim {

Trail::Trail(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code ignored;  // the file then fails to open
  std::filesystem::create_directories(path_.parent_path(), ignored);
  file_.open(path_, std::ios::binary);
}

Trail::~Trail() {
  std::error_code ignored;
  if (is_open()) std::filesystem::remove(path_, ignored);
}

// This happens before every run, so the file is cut only when it has to be.
void Trail::mark(const SavedFailure& next_run) {
  if (!is_open()) return;
  const std::string text = to_text(next_run, "died or hung");
  (file_.seekp(0) << text).flush();
  std::error_code ignored;
  if (text.size() < size_) std::filesystem::resize_file(path_, text.size(), ignored);
  size_ = text.size();
}

}  // namespace ae::sim
