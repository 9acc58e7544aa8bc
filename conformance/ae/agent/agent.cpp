// Preloaded into a subject, whose own `main` then never runs. conformance/ae/channel.hpp has the
// plan.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "conformance/ae/agent/loading.hpp"
#include "conformance/ae/agent/worker.hpp"
#include "conformance/ae/channel.hpp"
#include "sim_poller/libc/libc_calls.hpp"

namespace ae::conformance {
namespace {

template <class T>
T& map_shared(int protection, off_t offset) {
  void* const shared = mmap(nullptr, sizeof(T), protection, MAP_SHARED, channel::memory_fd, offset);
  if (shared == MAP_FAILED) give_up("the agent was started without ae-conform");
  return *static_cast<T*>(shared);
}

// What the subject says once it has started is dropped, unless the judge has asked for it.
void redirect_errors() {
  const char* const wanted = std::getenv(channel::errors_variable);
  const int file = open(wanted == nullptr ? "/dev/null" : wanted, O_RDWR | O_APPEND);
  dup2(file, STDERR_FILENO);
  close(file);
}

int serve(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  // However ae-conform ends, this process gets SIGTERM, and takes its group with it.
  std::signal(SIGTERM, [](int) { kill(0, SIGKILL); });
  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_DUMPABLE, 0);  // crashes are expected, and by the hundred

  const auto& request = map_shared<channel::Request>(PROT_READ, 0);
  prepare_for_work(request,
                   map_shared<channel::Results>(PROT_READ | PROT_WRITE, channel::results_offset));
  dup2(STDIN_FILENO, channel::memory_fd);  // which is /dev/null, and keeps the number taken
  sim::reserve_descriptors_up_to(channel::agent_fd);
  const properties::Api api = load_subject(request.entry_points);
  const properties::Dialect declared = dialect_of(api);
  redirect_errors();

  for (;;) {
    const pid_t worker = fork();
    if (worker < 0) {
      send({channel::Reply::Kind::cannot_fork, errno});
      _exit(EXIT_FAILURE);
    }
    if (worker == 0) work(api, declared);
    int status = 0;
    for (pid_t ended = 0; ended != worker && (ended >= 0 || errno == EINTR);)
      ended = ::wait(&status);
    send({channel::Reply::Kind::worker_ended, status});
  }
}

}  // namespace
}  // namespace ae::conformance

// The C library's entry point, given our `main` in place of the program's.
extern "C" [[gnu::visibility("default")]] int __libc_start_main(
    int (* /*main*/)(int, char**, char**), int argc, char** argv, void* init, void* fini,
    void* loader_fini, void* stack_end) {
  auto* const start = reinterpret_cast<decltype(&__libc_start_main)>(dlsym(RTLD_NEXT, __func__));
  return start(ae::conformance::serve, argc, argv, init, fini, loader_fini, stack_end);
}
