#include "sim_poller/runner/trail.hpp"

#include <algorithm>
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

// Overwriting with blanks costs far less than truncating, and this happens before every run.
void Trail::mark(const SavedFailure& next_run) {
  std::string text = to_text(next_run, "died or hung");
  const std::size_t earlier_size = std::exchange(size_, text.size());
  text.resize(std::max(size_, earlier_size), ' ');
  (file_.seekp(0) << text).flush();
}

}  // namespace ae::sim
