#include "conformance/resp/contact/sockets.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "real_pollers/real_descriptor.hpp"
#include "sim_poller/text/quoting.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Whether it came to hold in time.
bool soon(Patience longest, const auto& holds) {
  for (const auto deadline = Clock::now() + longest; !holds(); std::this_thread::sleep_for(5ms)) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

class Socket final : public Link {
 public:
  template <class Address>
  Socket(int family, const Address& address, Patience patience)
      : socket_(own(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
    const int on = 1;
    if (family == AF_INET) setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const timeval limit_on_connect{.tv_sec = patience / 1s, .tv_usec = 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &limit_on_connect, sizeof limit_on_connect);
    while (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) <
           0) {
      if (errno != EINTR)
        throw std::system_error(errno, std::generic_category(), "connecting fails");
    }
  }

  std::optional<std::size_t> send(std::string_view bytes) override {
    return moved(::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
  }

  // A server that closes with input unread ends with a reset, which counts as the end too.
  std::optional<std::size_t> receive(std::span<char> room) override {
    const ssize_t size = recv(socket_.get(), room.data(), room.size(), MSG_DONTWAIT);
    return size == 0 ? std::nullopt : moved(size);
  }

  void half_close() override { shutdown(socket_.get(), SHUT_WR); }

  void reset_on_close() override {
    const linger abortive{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive);
  }

  bool wait(Interest interest, Patience longest) override {
    const auto events =
        static_cast<short>((interest.read ? POLLIN : 0) | (interest.write ? POLLOUT : 0));
    pollfd watched{.fd = socket_.get(), .events = events, .revents = 0};
    for (;;) {
      const int ready = poll(&watched, 1, static_cast<int>(longest.count()));
      if (ready >= 0 || errno != EINTR) return ready > 0;
    }
  }

 private:
  static std::optional<std::size_t> moved(ssize_t result) {
    if (result >= 0) return static_cast<std::size_t>(result);
    return errno == EAGAIN ? std::optional<std::size_t>{0} : std::nullopt;
  }

  RealDescriptor socket_;
};

// A shell command, in a process group of its own: Ctrl-C must not end it before its keys are gone.
class ServerProcess {
 public:
  explicit ServerProcess(const std::string& command) : pid_(fork()) {
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    setpgid(pid_, 0);  // in both processes, as either may run first
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const int nothing = open("/dev/null", O_RDWR);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, standard);
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    _exit(127);
  }
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;

  ~ServerProcess() {
    kill(-pid_, SIGTERM);
    soon(2s, [this] { return ending().has_value(); });
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // It is left to be reaped, so that the number of its group cannot pass to another.
  [[nodiscard]] std::optional<std::string> ending() const {
    siginfo_t child{};
    waitid(P_PID, static_cast<id_t>(pid_), &child, WEXITED | WNOHANG | WNOWAIT);
    if (child.si_pid == 0) return std::nullopt;
    return child.si_code == CLD_EXITED
               ? fmt::format("exits with status {}", child.si_status)
               : fmt::format("dies of signal {} ({})", child.si_status, strsignal(child.si_status));
  }

 private:
  pid_t pid_;
};

class Sockets final : public Transport {
 public:
  Sockets(Endpoint endpoint, Patience patience)
      : endpoint_(std::move(endpoint)), patience_(patience) {
    if (endpoint_.socket.native().size() >= sizeof sockaddr_un{}.sun_path) {
      throw std::invalid_argument("the path of the socket is too long for the system");
    }
    if (!owns_the_server()) return;
    if (is_listening()) {
      throw std::runtime_error(address() + " is taken already, so the server was not started");
    }
    if (restart()) return;
    throw std::runtime_error(fmt::format(
        "the command of --start {}. It must listen at {} and stay in the foreground. Run it "
        "yourself to see what it prints",
        process_->ending().value_or("takes no connection"), address()));
  }

  [[nodiscard]] std::string address() const override {
    return endpoint_.socket.empty() ? fmt::format("127.0.0.1:{}", endpoint_.port)
                                    : sim::printable(endpoint_.socket.native());
  }

  std::unique_ptr<Link> connect() override {
    const Patience longest = std::max<Patience>(patience_, 10s);
    if (!endpoint_.socket.empty()) {
      sockaddr_un address{};
      address.sun_family = AF_UNIX;
      std::ranges::copy(endpoint_.socket.native(), std::begin(address.sun_path));
      return std::make_unique<Socket>(AF_UNIX, address, longest);
    }
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(endpoint_.port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return std::make_unique<Socket>(AF_INET, address, longest);
  }

  bool settle() override { return false; }
  std::chrono::nanoseconds now() override { return Clock::now().time_since_epoch(); }
  void sleep(Patience length) override { std::this_thread::sleep_for(length); }

  // Its sockets close a little before it ends.
  std::optional<std::string> ending() override {
    if (!process_) return std::nullopt;
    soon(patience_, [this] { return process_->ending().has_value(); });
    return process_->ending();
  }

  [[nodiscard]] bool owns_the_server() const override { return !endpoint_.start.empty(); }

  // A server that is not ours may have a supervisor.
  bool restart() override {
    if (!owns_the_server()) return soon(5 * patience_, [this] { return is_listening(); });
    process_.reset();
    soon(5s, [this] { return !is_listening(); });
    process_.emplace(endpoint_.start);
    return soon(60s, [this] { return process_->ending() || is_listening(); }) &&
           !process_->ending();
  }

 private:
  bool is_listening() {
    try {
      return connect() != nullptr;
    } catch (const std::system_error&) {
      return false;
    }
  }

  Endpoint endpoint_;
  Patience patience_;
  std::optional<ServerProcess> process_;
};

}  // namespace

std::unique_ptr<Transport> over_sockets(Endpoint endpoint, Patience patience) {
  return std::make_unique<Sockets>(std::move(endpoint), patience);
}

}  // namespace ae::conformance
