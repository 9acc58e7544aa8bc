// Preloaded into a subject, whose own `main` then never runs. conformance/ae/channel.hpp has the
// plan.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "conformance/ae/channel.hpp"
#include "properties/subjects/interpreter.hpp"
#include "properties/subjects/sim_world.hpp"
#include "sim_poller/libc/libc_calls.hpp"

namespace ae::conformance {
namespace {

using channel::Reply;
using properties::Api;

[[noreturn]] void give_up(const char* cause) {
  std::fputs(cause, stderr);
  _exit(EXIT_FAILURE);
}

void send(Reply reply) {
  if (write(channel::socket_fd, &reply, sizeof reply) != sizeof reply) _exit(EXIT_FAILURE);
}

std::uint64_t monotonic_microseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(duration_cast<std::chrono::microseconds>(now).count());
}

// A fork may have made a plain function of the same name.
bool is_variable(const void* address) {
  Dl_info where{};
  void* symbol = nullptr;
  return dladdr1(address, &where, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
         ELF64_ST_TYPE(static_cast<ElfW(Sym)*>(symbol)->st_info) == STT_OBJECT;
}

Api load_subject() {
  void* subject = RTLD_DEFAULT;
  if (const char* library = std::getenv(channel::library_variable)) {
    subject = dlopen(library, RTLD_NOW);
    if (subject == nullptr) give_up(dlerror());
  }
  const auto find = [subject]<class T>(T*& pointer, const char* name) {
    pointer = reinterpret_cast<T*>(dlsym(subject, name));
  };

  // From Redis 6.2 the clock is this pointer. `main` would set it, perhaps to the CPU's counter.
  std::uint64_t (**clock)() = nullptr;
  find(clock, "getMonotonicUs");
  if (clock != nullptr && is_variable(static_cast<void*>(clock))) *clock = monotonic_microseconds;

  Api api{.wants_wide_results = true};
  find(api.create, "aeCreateEventLoop");
  find(api.destroy, "aeDeleteEventLoop");
  find(api.process, "aeProcessEvents");
  find(api.watch, "aeCreateFileEvent");
  find(api.unwatch, "aeDeleteFileEvent");
  find(api.add_timer, "aeCreateTimeEvent");
  find(api.cancel, "aeDeleteTimeEvent");
  find(api.main, "aeMain");
  find(api.stop, "aeStop");
  find(api.size, "aeGetSetSize");
  find(api.resize, "aeResizeSetSize");
  find(api.mask, "aeGetFileEvents");
  find(api.data, "aeGetFileClientData");
  find(api.before_sleep, "aeSetBeforeSleepProc");
  find(api.after_sleep, "aeSetAfterSleepProc");
  find(api.set_dont_wait, "aeSetDontWait");
  find(api.wait, "aeWait");
  find(api.backend, "aeGetApiName");
  return api;
}

struct AgentWorld final : properties::SimWorld {
  using SimWorld::SimWorld;

  properties::DescriptorsSeen count_descriptors() override {
    properties::DescriptorsSeen seen = SimWorld::count_descriptors();
    seen.lost += sim::count_stray_closes();
    return seen;
  }
};

channel::Memory* shared_memory = nullptr;
bool has_forked = false;

void* map_memory(int flags) {
  return mmap(shared_memory, sizeof(channel::Memory), PROT_READ | PROT_WRITE, flags,
              channel::memory_fd, 0);
}

// A child of the subject must not write the trace or answer for the worker, nor outlive it.
void isolate_forked_child() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  map_memory(MAP_PRIVATE | MAP_FIXED);
  sim::divert_libc_calls_to(nullptr);
  close(channel::socket_fd);
}

[[noreturn]] void work(const Api& api, channel::Memory& memory) {
  std::signal(SIGTERM, SIG_DFL);
  pthread_atfork(nullptr, [] { has_forked = true; }, isolate_forked_child);
  send({Reply::Kind::worker_started, getpid()});
  channel::Command command{};
  while (read(channel::socket_fd, &command, 1) == 1 && command == channel::Command::run) {
    const std::span steps = std::span{memory.steps}.first(memory.step_count);
    AgentWorld world{memory.seed, steps};
    sim::divert_libc_calls_to(&world.kernel());
    interpret(steps, api, memory.dialect, world, memory.trace);
    sim::divert_libc_calls_to(nullptr);
    send({has_forked ? Reply::Kind::scenario_forked : Reply::Kind::scenario_done});
  }
  _exit(EXIT_SUCCESS);
}

int serve(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  // However ae-conform ends, this process gets SIGTERM, and takes its group with it.
  std::signal(SIGTERM, [](int) { kill(0, SIGKILL); });
  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_DUMPABLE, 0);  // crashes are expected, and by the hundred

  void* shared = map_memory(MAP_SHARED);
  if (shared == MAP_FAILED) give_up("the agent was started without ae-conform");
  shared_memory = static_cast<channel::Memory*>(shared);
  sim::reserve_descriptors_up_to(channel::agent_fd);
  const Api api = load_subject();
  shared_memory->dialect = dialect_of(api);
  dup2(STDOUT_FILENO, STDERR_FILENO);  // which is /dev/null: only start-up errors are of interest

  for (;;) {
    const pid_t worker = fork();
    if (worker < 0) _exit(EXIT_FAILURE);
    if (worker == 0) work(api, *shared_memory);
    int status = 0;
    for (pid_t ended = 0; ended != worker && (ended >= 0 || errno == EINTR);)
      ended = ::wait(&status);
    send({Reply::Kind::worker_ended, status});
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
