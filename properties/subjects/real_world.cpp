// Scenarios on real descriptors and simulated time. Each wait asks the real kernel what is ready,
// without blocking; while nothing is, the clock jumps to the next thing that happens. So an hour's
// timer costs nothing, and no verdict depends on how busy the machine is.
#include "properties/subjects/real_world.hpp"

#include <csignal>
#include <map>
#include <set>

#include "ae/clocks.hpp"
#include "properties/subjects/reference_subject.hpp"
#include "properties/subjects/sim_world.hpp"
#include "real_pollers/descriptor_limit.hpp"
#include "real_pollers/pollers.hpp"
#include "real_pollers/real_system.hpp"

namespace ae::properties {

#if AE_HAVE_EPOLL
namespace {

// The real kernel, but for its clocks and its sleeping. Refusals and signals are the simulator's.
class SleeplessSystem : public RealSystem {
 public:
  explicit SleeplessSystem(sim::Kernel& time) : time_(time) {}

  [[nodiscard]] Instant monotonic_time() const { return time_.monotonic_time(); }
  [[nodiscard]] Instant wall_time() const { return time_.wall_time(); }

  Result<int> poll(std::span<PollFd> fds, int milliseconds) {
    return wait(sim::from_milliseconds(milliseconds), [&] { return RealSystem::poll(fds, 0); });
  }

  Result<int> select(int count, FdSet& readable, FdSet& writable, Timeout timeout) {
    return wait(timeout, [&, reading = readable, writing = writable] {
      return RealSystem::select(count, readable = reading, writable = writing, Duration::zero());
    });
  }

  Result<int> epoll_create() {
    if (const auto admitted = time_.admit(sim::Call::create_poller); !admitted) {
      return admitted.error();
    }
    const auto fd = RealSystem::epoll_create();
    if (fd) opened.insert(*fd);
    return fd;
  }

  Result<> epoll_ctl(int epoll, EpollOp op, int fd, Events events, std::uint64_t data) {
    const auto admitted =
        op == EpollOp::remove ? Result<>{} : time_.admit(sim::Call::change_interest);
    return admitted ? RealSystem::epoll_ctl(epoll, op, fd, events, data) : admitted;
  }

  Result<int> epoll_wait(int epoll, std::span<EpollEvent> ready, int milliseconds) {
    return wait(sim::from_milliseconds(milliseconds),
                [&] { return RealSystem::epoll_wait(epoll, ready, 0); });
  }

  std::set<int> opened;  // for this scenario, though they may since have been closed

 private:
  Result<int> wait(Timeout timeout, const auto& ask) {
    return time_.wait(timeout, [&]() -> Result<sim::Kernel::Collected> {
      const Result<int> count = ask();
      if (!count) return count.error();
      return sim::Kernel::Collected{*count};
    });
  }

  sim::Kernel& time_;
};

// Gives a scenario the very numbers that it names, even 0, 1 and 2, and gives them back afterwards.
class BorrowedNumbers {
 public:
  explicit BorrowedNumbers(const std::vector<int>& numbers) {
    const int above = numbers.empty() ? 0 : numbers.back() + 1;
    const Descriptor<RealSystem> placeholder{real_system, placeholder_from(above)};
    for (const int number : numbers) {
      const int flags = ::fcntl(number, F_GETFD);
      owners_[number] = {flags < 0 ? -1 : duplicate(number, above), flags};
      posix::status(::dup2(placeholder.get(), number)).or_throw("reserving a descriptor");
    }
  }
  BorrowedNumbers(const BorrowedNumbers&) = delete;
  BorrowedNumbers& operator=(const BorrowedNumbers&) = delete;

  ~BorrowedNumbers() {
    for (const auto& [number, owner] : owners_) {
      if (owner.fd >= 0) ::dup3(owner.fd, number, owner.flags == FD_CLOEXEC ? O_CLOEXEC : 0);
      ::close(owner.fd >= 0 ? owner.fd : number);
    }
  }

 private:
  struct Owner {
    int fd;  // what had the number before, if anything did
    int flags;
  };

  static int duplicate(int fd, int lowest) {
    return posix::number(::fcntl(fd, F_DUPFD_CLOEXEC, lowest)).or_throw("moving a descriptor");
  }

  static int placeholder_from(int lowest) {
    const Descriptor<RealSystem> null{
        real_system, RealSystem::open("/dev/null", OpenMode::read).or_throw("opening /dev/null")};
    return duplicate(null.get(), lowest);
  }

  std::map<int, Owner> owners_;
};

class RealWorld final : public SimWorld {
 public:
  RealWorld(std::uint64_t seed, std::span<const Step> steps)
      : SimWorld(seed, steps), numbers_(named_descriptors(steps)), system_(SimWorld::kernel()) {}

  ~RealWorld() override {
    for (const int fd : peers_) ::close(fd);
  }

  SleeplessSystem& kernel() { return system_; }

 private:
  FdPair open_pair(bool sockets) override {
    const FdPair ends =
        (sockets ? RealSystem::socket_pair() : RealSystem::pipe()).or_throw("opening a descriptor");
    for (const int fd : {ends.first, ends.second}) {
      const int least = 1;  // the kernel rounds it up
      if (sockets) ::setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &least, sizeof least);
      system_.opened.insert(fd);
      peers_.insert(fd);
    }
    return ends;
  }

  void move_onto(int fd, int number) override {
    posix::status(::dup3(fd, number, O_CLOEXEC)).or_throw("numbering a descriptor");
    system_.opened.insert(number);
    close(fd);
  }

  void close(int fd) override {
    if (peers_.erase(fd) != 0) ::close(fd);
  }

  void write(int fd, Amount amount) override {
    const std::size_t size = amount == Amount::one_byte ? 1 : buffer_.size();
    static_cast<void>(RealSystem::write(fd, {buffer_.data(), size}));
  }

  void read_all(int fd) override { static_cast<void>(RealSystem::read(fd, buffer_)); }
  void stop_writing(int fd) override { ::shutdown(fd, SHUT_WR); }

  [[nodiscard]] Events readiness(int fd) const override {
    pollfd entry{.fd = fd, .events = POLLIN | POLLOUT, .revents = 0};
    RealSystem::poll({&entry, 1}, 0).or_throw("poll");
    return static_cast<Events>(entry.revents);
  }

  [[nodiscard]] std::vector<int> open_descriptors() const override {
    std::vector<int> open{system_.opened.begin(), system_.opened.end()};
    std::erase_if(open, [](int fd) { return ::fcntl(fd, F_GETFD) < 0; });
    return open;
  }

  // The reference opens nothing else.
  [[nodiscard]] bool is_poller(int /*fd*/) const override { return true; }
  bool closes_on_exec(int fd) override { return ::fcntl(fd, F_GETFD) == FD_CLOEXEC; }

  static inline std::array<char, 65'536> buffer_{};  // as much as a pipe holds

  BorrowedNumbers numbers_;
  SleeplessSystem system_;
  std::set<int> peers_;
};

template <class P>
Configuration on_linux() {
  return {std::string{"real_"} + P::name,
          &ReferenceSubject<P, MonotonicClock<SleeplessSystem>, RealWorld>::make};
}

}  // namespace

std::vector<Configuration> real_configurations() {
  std::signal(SIGPIPE, SIG_IGN);  // scenarios write to pipes that have no reader
  raise_descriptor_limit(largest_set);
  return {on_linux<EpollPoller<SleeplessSystem>>(), on_linux<PollPoller<SleeplessSystem>>(),
          on_linux<SelectPoller<SleeplessSystem>>()};
}
#else
std::vector<Configuration> real_configurations() { return {}; }
#endif

}  // namespace ae::properties
