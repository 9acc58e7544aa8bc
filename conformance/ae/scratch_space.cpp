#include "conformance/ae/scratch_space.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace ae::conformance {
namespace {

std::atomic<const char*> folder_to_remove = nullptr;

// A handler may not allocate, so another program walks the folder.
void remove_folder_and_end(int signal) {
  if (const char* const folder = folder_to_remove.exchange(nullptr)) {
    const pid_t remover = _Fork();
    if (remover == 0) _exit(execl("/bin/rm", "rm", "-rf", "--", folder, nullptr));
    waitpid(remover, nullptr, 0);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

ScratchSpace::ScratchSpace() {
  setenv("TMPDIR", folder_.path().c_str(), 1);
  folder_to_remove = folder_.path().c_str();
  for (const int signal : {SIGINT, SIGHUP, SIGTERM}) {
    if (std::signal(signal, remove_folder_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

ScratchSpace::~ScratchSpace() { folder_to_remove = nullptr; }

}  // namespace ae::conformance
