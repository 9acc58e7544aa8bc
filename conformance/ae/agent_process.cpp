#include "conformance/ae/agent_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "conformance/ae/command.hpp"

namespace ae::conformance {
namespace {

using channel::Reply;
using properties::Died;
using properties::Fate;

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
  if (null < 0 || std::ranges::contains(channel_fds, -1)) {
    std::fputs("ae-conform has run out of descriptors; raise ulimit -n", stderr);
    _exit(EXIT_FAILURE);
  }
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
  dup2(channel_fds[0], channel::memory_fd);
  dup2(channel_fds[1], channel::socket_fd);
  dup2(channel_fds[2], channel::agent_fd);

  std::string preloads = fmt::format("/proc/self/fd/{}", channel::agent_fd);
  for (const auto& runtime : binary.preloads) preloads += ":" + runtime.native();
  setenv("LD_PRELOAD", preloads.c_str(), 1);
  for (const std::string& setting : binary.environment) putenv(strdup(setting.c_str()));
  setenv("LD_BIND_NOW", "1", 1);  // once, instead of in every worker
  // Freed memory is overwritten, so that a use after free shows.
  setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165", 1);
  setenv("MALLOC_CONF", "junk:true", 1);
  setenv("JE_MALLOC_CONF", "junk:true", 1);
  setenv("ASAN_OPTIONS", "verify_asan_link_order=0:abort_on_error=1:symbolize=0", 1);
  binary.is_library ? setenv(channel::library_variable, binary.path.c_str(), 1)
                    : unsetenv(channel::library_variable);

  // The argument is harmless, should the agent somehow not take over.
  const std::filesystem::path program = binary.is_library ? installed("host") : binary.path;
  execl(program.c_str(), program.c_str(), "--version", nullptr);
  std::perror(program.c_str());
  _exit(EXIT_FAILURE);
}

}  // namespace

AgentProcess::AgentProcess(const Binary& binary, int memory) {
  const RealDescriptor agent =
      own(open(installed("agent.so").c_str(), O_RDONLY | O_CLOEXEC),
          "ae-conform is not installed whole: " + installed("agent.so").string());

  std::array<int, 2> ends{};  // non-blocking, so that what a chatty subject prints is dropped
  posix::status(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK)).or_throw("pipe");
  errors_.emplace(own(ends[0], "pipe"));
  const RealDescriptor their_errors = own(ends[1], "pipe");

  posix::status(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()))
      .or_throw("socketpair");
  socket_.emplace(own(ends[0], "socketpair"));
  const RealDescriptor their_socket = own(ends[1], "socketpair");
  const timeval period{0, std::chrono::microseconds{Watchdog::tick}.count()};
  setsockopt(socket_->get(), SOL_SOCKET, SO_RCVTIMEO, &period, sizeof period);

  // PR_SET_PDEATHSIG fires when the thread that forked ends, so that thread lasts as long as this.
  std::packaged_task<pid_t()> start{[&] {
    const pid_t child = posix::number(fork()).or_throw("fork");
    if (child == 0)
      become_subject(binary, {memory, their_socket.get(), agent.get()}, their_errors.get());
    return child;
  }};
  std::future<pid_t> started = start.get_future();
  parent_thread_ = std::async(
      std::launch::async, [start = std::move(start), lifetime = lifetime_.get_future()]() mutable {
        start();
        lifetime.wait();
      });
  id_ = started.get();
  setpgid(id_, id_);
}

AgentProcess::~AgentProcess() {
  kill(-id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void AgentProcess::tell(const channel::Command& command) {
  send(socket_->get(), &command, sizeof command, MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::variant<Reply, Died> AgentProcess::listen(const Watch& watch) {
  for (;;) {
    Reply reply{.kind = {}, .token = 0};
    const ssize_t length = recv(socket_->get(), &reply, sizeof reply, 0);
    if (length == sizeof reply && reply.token == Reply::genuine) return reply;
    // Its children may keep the socket open. It is left unreaped, so that its id stays its own.
    siginfo_t ended{};
    waitid(P_PID, static_cast<::id_t>(id_), &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0) {
      return Died{ended.si_code == CLD_EXITED ? Fate::exited : Fate::crashed, ended.si_status};
    }
    if (length == 0) usleep(std::chrono::microseconds{Watchdog::tick}.count());
    if (const auto fate = watch()) return Died{*fate};
  }
}

std::string AgentProcess::errors() const {
  std::array<char, 400> said{};
  const auto length = std::max<ssize_t>(read(errors_->get(), said.data(), said.size()), 0);
  return {said.data(), static_cast<std::size_t>(length)};
}

Died death_from(int wait_status) {
  return WIFSIGNALED(wait_status) ? Died{Fate::crashed, WTERMSIG(wait_status)}
                                  : Died{Fate::exited, WEXITSTATUS(wait_status)};
}

}  // namespace ae::conformance
