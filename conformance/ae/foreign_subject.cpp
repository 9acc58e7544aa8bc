#include "conformance/ae/foreign_subject.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <ctime>
#include <optional>
#include <utility>

#include "conformance/ae/channel.hpp"
#include "properties/subjects/probe.hpp"
#include "real_pollers/real_descriptor.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;
using channel::Reply;
using properties::CannotJudge;
using properties::Died;
using properties::Fate;
using Stopwatch = std::chrono::steady_clock;

constexpr auto tick = 10ms;
constexpr auto longest_start = 20s;
constexpr auto longest_block = 2s;  // while using no processor

// A sound loop needs about a hundredth of this. Processor time, so that a busy machine is no spin.
std::chrono::microseconds processor_limit(std::size_t steps) { return 100ms + steps * 500us; }

std::filesystem::path helper(const char* name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / AE_AGENT_FOLDER / name;
}

void check(bool succeeded, const char* attempt) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), attempt);
}

// A process group, ended with this object.
class ProcessGroup {
 public:
  explicit ProcessGroup(pid_t leader) : leader_(leader) {
    check(leader > 0, "fork");
    setpgid(leader, leader);
  }
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup() {
    kill(-leader_, SIGKILL);
    waitpid(leader_, nullptr, 0);
  }

 private:
  pid_t leader_;
};

// In the child of a fork.
[[noreturn]] void become_subject(const Binary& binary, std::array<int, 3> channel_fds, int errors) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  // So that a memory error does the same in every run. A container may refuse, which is harmless.
  personality(ADDR_NO_RANDOMIZE);
  constexpr int out_of_the_way = 10;
  for (int& fd : channel_fds) fd = fcntl(fd, F_DUPFD_CLOEXEC, out_of_the_way);
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(errors, STDERR_FILENO);
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
  dup2(channel_fds[0], channel::memory_fd);
  dup2(channel_fds[1], channel::socket_fd);
  dup2(channel_fds[2], channel::agent_fd);

  setenv("LD_PRELOAD", fmt::format("/proc/self/fd/{}", channel::agent_fd).c_str(), 1);
  setenv("LD_BIND_NOW", "1", 1);  // once, instead of in every worker
  // Freed memory is overwritten, so that a use after free shows.
  setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165", 1);
  setenv("MALLOC_CONF", "junk:true", 1);
  setenv("JE_MALLOC_CONF", "junk:true", 1);
  setenv("ASAN_OPTIONS", "verify_asan_link_order=0:abort_on_error=1:symbolize=0", 1);
  binary.is_library ? setenv(channel::library_variable, binary.path.c_str(), 1)
                    : unsetenv(channel::library_variable);

  // The argument is harmless, should the agent somehow not take over.
  const std::filesystem::path program = binary.is_library ? helper("host") : binary.path;
  execl(program.c_str(), program.c_str(), "--version", nullptr);
  std::perror(program.c_str());
  _exit(EXIT_FAILURE);
}

class ForeignSubject final : public properties::Subject {
 public:
  explicit ForeignSubject(const Binary& binary) {
    const RealDescriptor memory = own(memfd_create("ae-conform", MFD_CLOEXEC), "memfd_create");
    check(ftruncate(memory.get(), sizeof(channel::Memory)) == 0, "ftruncate");
    void* shared =
        mmap(nullptr, sizeof(channel::Memory), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
    check(shared != MAP_FAILED, "mmap");
    memory_.reset(static_cast<channel::Memory*>(shared));

    const RealDescriptor agent =
        own(open(helper("agent.so").c_str(), O_RDONLY | O_CLOEXEC),
            "ae-conform is not installed whole: " + helper("agent.so").string());
    std::array<int, 2> ends{};  // non-blocking, so that what a chatty subject prints is dropped
    check(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0, "pipe");
    const RealDescriptor errors = own(ends[0], "pipe");
    const RealDescriptor their_errors = own(ends[1], "pipe");
    start(binary, memory.get(), agent.get(), their_errors.get());
    if (!await_worker()) throw CannotJudge(start_up_failure(errors.get()));
    declared_ = memory_->dialect;
  }

  [[nodiscard]] properties::Dialect declared_dialect() const override { return declared_; }

  properties::Trace run(const properties::Scenario& scenario,
                        const properties::Dialect& dialect) override {
    memory_->dialect = dialect;
    memory_->seed = scenario.seed;
    memory_->step_count = scenario.steps.size();
    std::ranges::copy(scenario.steps, memory_->steps.begin());
    memory_->trace.clear();
    tell(channel::Command::run);
    is_fresh_ = false;
    has_children_ = false;

    if (const std::optional<Died> death = await_outcome(scenario.steps.size())) {
      const properties::Trace so_far = memory_->trace.trace();
      memory_->trace.append(so_far.empty() ? properties::Micros{} : so_far.back().at, *death);
      replace_worker();
    }
    if (has_children_) refresh();  // which ends them
    return memory_->trace.trace();
  }

  void refresh() override {
    if (is_fresh_) return;
    tell(channel::Command::quit);
    replace_worker();
  }

 private:
  struct Unmap {
    void operator()(channel::Memory* memory) const { munmap(memory, sizeof *memory); }
  };

  void start(const Binary& binary, int memory, int agent, int errors) {
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0, "socketpair");
    socket_ = own(ends[0], "socketpair");
    const RealDescriptor theirs = own(ends[1], "socketpair");
    const timeval period{0, std::chrono::microseconds{tick}.count()};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &period, sizeof period);

    const pid_t child = fork();
    if (child == 0) become_subject(binary, {memory, theirs.get(), agent}, errors);
    group_.emplace(child);
  }

  static std::string start_up_failure(int errors) {
    std::array<char, 400> said{};
    const auto length = std::max<ssize_t>(read(errors, said.data(), said.size()), 0);
    return fmt::format(
        "it did not start: {:?}. Check that it loads here, with every library and symbol it needs",
        std::string_view{said.data(), static_cast<std::size_t>(length)});
  }

  void tell(channel::Command command) { send(socket_.get(), &command, 1, MSG_NOSIGNAL); }

  // Nothing after one tick, or once the other side has gone.
  std::optional<Reply> listen() {
    Reply reply{};
    const ssize_t length = recv(socket_.get(), &reply, sizeof reply, 0);
    has_gone_ = length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR);
    return length == sizeof reply ? std::optional{reply} : std::nullopt;
  }

  bool await_worker() {
    for (const auto deadline = Stopwatch::now() + longest_start;
         !has_gone_ && Stopwatch::now() < deadline;) {
      if (const auto reply = listen(); reply && reply->kind == Reply::Kind::worker_started) {
        worker_ = reply->value;
        return is_fresh_ = true;
      }
    }
    return false;
  }

  void replace_worker() {
    if (!await_worker()) throw CannotJudge("its process ended. Was it killed, or out of memory?");
  }

  [[nodiscard]] std::chrono::nanoseconds processor_time() const {
    clockid_t clock{};
    timespec used{};
    if (clock_getcpuclockid(worker_, &clock) == 0) clock_gettime(clock, &used);
    return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
  }

  std::optional<Died> await_outcome(std::size_t steps) {
    std::optional<std::chrono::nanoseconds> at_first_tick;
    std::chrono::nanoseconds latest{};
    for (auto idle = 0ms; !has_gone_;) {
      if (const auto reply = listen()) {
        has_children_ = reply->kind == Reply::Kind::scenario_forked;
        if (reply->kind != Reply::Kind::worker_ended) return std::nullopt;
        const int status = reply->value;
        return WIFSIGNALED(status) ? Died{Fate::crashed, WTERMSIG(status)}
                                   : Died{Fate::exited, WEXITSTATUS(status)};
      }
      const auto used = processor_time();
      if (!at_first_tick) at_first_tick = used;
      idle = used - std::exchange(latest, used) < 200us ? idle + tick : 0ms;
      const bool spun = used - *at_first_tick > processor_limit(steps);
      if (spun || idle > longest_block) {
        kill(worker_, SIGKILL);
        return Died{spun ? Fate::spun : Fate::hung};
      }
    }
    return Died{Fate::crashed, SIGKILL};
  }

  std::unique_ptr<channel::Memory, Unmap> memory_;
  RealDescriptor socket_;
  std::optional<ProcessGroup> group_;
  properties::Dialect declared_;
  pid_t worker_ = 0;
  bool is_fresh_ = false;
  bool has_children_ = false;
  bool has_gone_ = false;
};

}  // namespace

std::unique_ptr<properties::Subject> start_subject(const Binary& binary) {
  return std::make_unique<ForeignSubject>(binary);
}

}  // namespace ae::conformance
