// Makes generated sequences of system calls on Linux and on the simulated kernel, in step, and
// compares each result, errno and byte read, and after each call what every descriptor is ready
// for.
//
//   against_linux FIRST_SEED COUNT
//
// Linux's buffers have no fixed size in bytes, so one is filled until it refuses and from then on
// emptied whole, and of those two only "some bytes" or "none" is compared.
#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <map>
#include <set>

#include "sim_poller/kernel.hpp"
#include "tests/kernel/settled_linux.hpp"

namespace ae {
namespace {

constexpr int first_fd = 64;  // on both kernels, so that the numbers given out can be compared
constexpr int most_fds = 10;
constexpr int calls_per_sequence = 50;
constexpr Events every_event = Events::in | Events::out | Events::peer_shut_down;

std::array<char, 65'536> scratch;

std::string text(const Result<>& result) {
  return result ? "ok" : strerrorname_np(static_cast<int>(result.error()));
}
std::string text(const Result<FdPair>& ends) {
  return ends ? fmt::format("{} {}", ends->first, ends->second) : text(Result<>{ends.error()});
}
template <std::integral T>
std::string text(const Result<T>& result) {
  return result ? std::to_string(*result) : text(Result<>{result.error()});
}

struct Simulated : sim::Kernel {
  using Kernel::Kernel;
  void settle() const {}
  void hold_full(int /*fd*/) const {}
};

// Repeats a read or a write until it moves nothing, even once the kernel has settled.
std::string exhaust(auto& system, const auto& transfer) {
  for (bool moved = false, stalled = false;;) {
    const Result<std::size_t> count = transfer();
    const bool blocked = count.error() == std::errc::resource_unavailable_try_again;
    if (count && *count > 0) {
      moved = true;
      stalled = false;
    } else if (!blocked || std::exchange(stalled, true)) {
      return (moved ? "some, then " : "") + text(count);
    }
    system.settle();
  }
}

template <class S>
std::string polled(S& system, const std::map<int, Events>& wanted) {
  std::vector<typename S::PollFd> fds;
  for (const auto& [fd, events] : wanted) fds.push_back({fd, static_cast<short>(events), 0});
  std::string seen = text(system.poll(fds, 0));
  for (const auto& entry : fds) seen += fmt::format(" {}:{:x}", entry.fd, entry.revents);
  return seen;
}

struct Disagreement {
  std::string story;
};

// How often each call had each kind of outcome.
using Tally = std::map<std::string, std::uint64_t>;

class Sequence {
 public:
  Sequence(std::uint64_t seed, std::uint16_t refusing_port, Tally& tally)
      : random_(seed),
        simulated_({.seed = seed, .first_descriptor = first_fd}),
        refusing_port_(refusing_port),
        tally_(tally) {}
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;

  // Throws a Disagreement.
  void run() {
    using Move = void (Sequence::*)();
    static constexpr std::array<std::pair<Move, int>, 16> weights{{
        {&Sequence::open, 3},
        {&Sequence::accept, 2},
        {&Sequence::close, 1},
        {&Sequence::read, 4},
        {&Sequence::write, 4},
        {&Sequence::fill, 2},
        {&Sequence::shutdown, 2},
        {&Sequence::take_error, 1},
        {&Sequence::no_delay, 1},
        {&Sequence::peer, 1},
        {&Sequence::unread_bytes, 1},
        {&Sequence::count, 1},
        {&Sequence::epoll_ctl, 5},
        {&Sequence::epoll_wait, 5},
        {&Sequence::poll, 1},
        {&Sequence::select, 1},
    }};
    // Each seed does without some calls, and so goes deeper with the rest.
    std::vector<Move> moves{&Sequence::read};
    for (const auto& [move, weight] : weights) {
      if (!one_in(5)) moves.insert(moves.end(), static_cast<std::size_t>(weight), move);
    }
    family_ = random_.below(families + 1);
    open_epoll();
    open();
    while (calls_ < calls_per_sequence) (this->*any_of(moves))();
  }

 private:
  enum class Kind : std::uint8_t { pipe, local, tcp, listener, epoll, counter, closed };
  static constexpr std::uint64_t families = 3;  // pipe, local and tcp

  struct Open {
    Kind kind = Kind::closed;
    int stream = 0;  // the same for both ends
    std::deque<int> unaccepted{};
  };

  // ---- Comparing --------------------------------------------------------------------------------

  void compare(const std::string& call, const std::string& real, const std::string& simulated) {
    if (real == simulated) return;
    throw Disagreement{
        fmt::format("{}{}\n  Linux:     {}\n  simulator: {}\n", story_, call, real, simulated)};
  }

  // `make` gives the outcome of the call on one system, as text.
  std::string both(std::string_view name, int fd, const std::string& arguments, const auto& make) {
    static constexpr std::array kinds{" pipe",  " local",   " tcp", " listener",
                                      " epoll", " eventfd", ""};
    const std::string what = std::string{name} + kinds.at(static_cast<std::size_t>(at(fd).kind));
    const std::string call =
        fmt::format("{} {} {}", what, fd < 0 ? "" : std::to_string(fd), arguments);
    const std::string outcome = make(linux_);
    linux_.settle();
    compare(call, outcome, make(simulated_));
    story_ += fmt::format("{} = {}\n", call, outcome);
    const std::size_t error = outcome.find('E');
    ++tally_[what + ": " + (error == std::string::npos ? "ok" : outcome.substr(error))];
    ++calls_;

    std::map<int, Events> all;
    for (const auto& [number, open] : open_) {
      if (open.kind != Kind::epoll) all[number] = every_event;
    }
    compare("readiness", polled(linux_, all), polled(simulated_, all));
    return outcome;
  }

  // ---- Choosing ---------------------------------------------------------------------------------

  bool one_in(std::uint64_t odds) { return random_.below(odds) == 0; }
  template <class Range>
  std::ranges::range_value_t<Range> any_of(const Range& range) {
    return range[random_.below(std::size(range))];
  }

  [[nodiscard]] Open at(int fd) const { return open_.contains(fd) ? open_.at(fd) : Open{}; }

  // Mostly one that suits the call, but sometimes any number, open or not.
  int some_fd(std::initializer_list<Kind> suitable = {Kind::pipe, Kind::local, Kind::tcp}) {
    std::vector<int> fds;
    for (const auto& [fd, open] : open_) {
      if (std::ranges::contains(suitable, open.kind)) fds.push_back(fd);
    }
    return fds.empty() || one_in(16) ? first_fd + static_cast<int>(random_.below(6)) : any_of(fds);
  }

  // Watching an epoll set is not modelled.
  int some_watchable_fd() {
    const int fd = some_fd({Kind::pipe, Kind::local, Kind::tcp, Kind::listener, Kind::counter});
    return at(fd).kind == Kind::epoll ? first_fd + 2 * most_fds : fd;
  }

  Events some_events() {
    const bool in = !one_in(3);
    const bool out = one_in(2);
    return when(in, Events::in) | when(out, Events::out) | when(one_in(4), Events::peer_shut_down);
  }

  std::size_t some_size() { return any_of(std::array<std::size_t, 7>{0, 1, 1, 2, 3, 7, 20}); }

  // ---- Opening and closing ----------------------------------------------------------------------

  void note(const std::string& outcome, Kind kind, int stream) {
    for (std::size_t at = 0, used = 0; at < outcome.size() && outcome[at] != 'E'; at += used) {
      const int fd = std::stoi(outcome.substr(at), &used);
      open_[fd] = {kind, stream};
    }
  }

  void open_with(std::string_view name, Kind kind, const auto& make) {
    note(both(name, -1, "", [&](auto& s) { return text(make(s)); }), kind, ++streams_);
  }

  void open_epoll() {
    open_with("epoll_create", Kind::epoll, [](auto& s) { return s.epoll_create(); });
  }

  void open() {
    if (std::ssize(open_) >= most_fds || (open_.size() > 3 && !one_in(3))) return;
    if (open_.size() > 1 && one_in(6)) return open_epoll();
    switch (static_cast<Kind>(family_ < families ? family_ : random_.below(families))) {
      case Kind::pipe: return open_with("pipe", Kind::pipe, [](auto& s) { return s.pipe(); });
      case Kind::local:
        return open_with("socket_pair", Kind::local, [](auto& s) { return s.socket_pair(); });
      default: return connect();
    }
  }

  // Only ever to a socket of this program's.
  void connect() {
    if (one_in(8)) {
      return open_with("connect refused", Kind::tcp,
                       [&](auto& s) { return s.connect({refusing_port_}); });
    }
    const auto listens = [](const auto& entry) { return entry.second.kind == Kind::listener; };
    if (std::ranges::none_of(open_, listens)) {
      open_with("listen", Kind::listener, [](auto& s) { return s.listen({}, 64); });
    }
    const int listener = std::ranges::find_if(open_, listens)->first;
    open_with("connect", Kind::tcp, [&](auto& s) { return s.connect({*s.local_port(listener)}); });
    open_[listener].unaccepted.push_back(streams_);
    if (!one_in(4)) accept();
  }

  void accept() {
    if (std::ssize(open_) > most_fds + 2) return;
    const int fd = some_fd({Kind::listener});
    const auto outcome = both("accept", fd, "", [&](auto& s) { return text(s.accept(fd)); });
    if (outcome.starts_with('E')) return;
    note(outcome, Kind::tcp, open_[fd].unaccepted.front());
    open_[fd].unaccepted.pop_front();
  }

  void close() {
    const int fd = some_fd({Kind::pipe, Kind::local, Kind::tcp, Kind::listener});
    both("close", fd, "", [&](auto& s) { return text(s.close(fd)); });
    open_.erase(fd);
  }

  // ---- Streams ----------------------------------------------------------------------------------

  void read() {
    const int fd = some_fd();
    if (filled_.contains(at(fd).stream)) {
      both("drain", fd, "",
           [&](auto& s) { return exhaust(s, [&] { return s.read(fd, scratch); }); });
      return;
    }
    const std::span buffer = std::span{scratch}.first(some_size());
    const bool plain = !one_in(3);
    both(plain ? "read" : "receive", fd, std::to_string(buffer.size()), [&](auto& s) {
      const auto count = plain ? s.read(fd, buffer) : s.receive(fd, buffer);
      return count ? fmt::format("'{}'", std::string_view{buffer.data(), *count}) : text(count);
    });
  }

  void write() {
    const int fd = some_fd();
    std::string bytes(some_size(), ' ');
    for (char& byte : bytes) byte = static_cast<char>('a' + random_.below(26));
    const bool plain = !one_in(3);
    both(plain ? "write" : "send", fd, "'" + bytes + "'",
         [&](auto& s) { return text(plain ? s.write(fd, bytes) : s.send(fd, bytes)); });
  }

  void fill() {
    const int fd = some_fd();
    if (at(fd).kind == Kind::tcp && shut_for_reading_.contains(at(fd).stream)) return;
    filled_.insert(at(fd).stream);
    both("fill", fd, "", [&](auto& s) {
      auto outcome = exhaust(s, [&] { return s.write(fd, {scratch.data(), scratch.size()}); });
      s.hold_full(fd);
      return outcome;
    });
  }

  void shutdown() {
    const int fd = some_fd();
    // Not modelled: a listener that stops, and the timer that alone restarts a full TCP connection
    // once its reader has been shut.
    const bool keeps_reading = at(fd).kind == Kind::listener ||
                               (at(fd).kind == Kind::tcp && filled_.contains(at(fd).stream));
    const Shutdown how = keeps_reading || one_in(2)
                             ? Shutdown::write
                             : any_of(std::array{Shutdown::read, Shutdown::both});
    if (how != Shutdown::write) shut_for_reading_.insert(at(fd).stream);
    both("shutdown", fd, std::to_string(static_cast<int>(how)),
         [&](auto& s) { return text(s.shutdown(fd, how)); });
  }

  void take_error() {
    const int fd = some_fd();
    both("take_error", fd, "", [&](auto& s) { return text(s.take_error(fd)); });
  }

  void no_delay() {
    const int fd = some_fd();
    both("set_no_delay", fd, "", [&](auto& s) { return text(s.set_no_delay(fd)); });
  }

  void peer() {
    const int fd = some_fd({Kind::tcp, Kind::listener});
    both("peer", fd, "", [&](auto& s) {
      const auto endpoint = s.peer(fd);
      return endpoint ? fmt::format("{:x}", endpoint->address) : text(Result<>{endpoint.error()});
    });
  }

  void unread_bytes() {
    const int fd = some_fd();
    const bool is_stream = at(fd).kind <= Kind::tcp && !filled_.contains(at(fd).stream);
    if (is_stream) both("unread_bytes", fd, "", [&](auto& s) { return text(s.unread_bytes(fd)); });
  }

  // Opens an eventfd, or adds to one, or reads one.
  void count() {
    const int fd = some_fd({Kind::counter});
    if (at(fd).kind != Kind::counter) {
      if (std::ssize(open_) >= most_fds) return;
      const bool is_semaphore = one_in(2);
      return open_with("eventfd", Kind::counter,
                       [&](auto& s) { return s.event_counter(1, is_semaphore); });
    }
    const std::uint64_t added =
        any_of(std::array<std::uint64_t, 5>{0, 1, 2, UINT64_MAX - 2, UINT64_MAX});
    const auto bytes = std::bit_cast<std::array<char, sizeof added>>(added);
    if (one_in(2)) {
      both("add", fd, std::to_string(added),
           [&](auto& s) { return text(s.write(fd, {bytes.data(), bytes.size()})); });
      return;
    }
    both("take", fd, "", [&](auto& s) {
      auto taken = bytes;
      const auto size = s.read(fd, taken);
      return size ? std::to_string(std::bit_cast<std::uint64_t>(taken)) : text(size);
    });
  }

  // ---- Readiness --------------------------------------------------------------------------------

  void epoll_ctl() {
    const int epoll = some_fd({Kind::epoll});
    const int fd = one_in(50) ? epoll : some_watchable_fd();
    const EpollOp op = any_of(
        std::array{EpollOp::add, EpollOp::add, EpollOp::add, EpollOp::modify, EpollOp::remove});
    Events events = some_events();
    events |= when(one_in(2), Events::edge_triggered);
    events |= when(one_in(8), Events::one_shot);
    const auto data = static_cast<std::uint64_t>(fd) * 100 + static_cast<std::uint64_t>(calls_);
    both("epoll_ctl", epoll,
         fmt::format("op {} on {} {:x}", static_cast<int>(op), fd, bits(events)),
         [&](auto& s) { return text(s.epoll_ctl(epoll, op, fd, events, data)); });
  }

  // The order of a batch is left open, but not which events a small array gets.
  void epoll_wait() {
    const int epoll = some_fd({Kind::epoll});
    const std::size_t room = one_in(4) ? random_.below(3) : 2 * most_fds;
    both("epoll_wait", epoll, std::to_string(room), [&]<class S>(S& s) {
      std::vector<typename S::EpollEvent> ready(room);
      const auto count = s.epoll_wait(epoll, ready, 0);
      ready.resize(count ? static_cast<std::size_t>(*count) : 0);
      std::set<std::string> events;
      for (const auto& event : ready) {
        events.insert(fmt::format(" {}:{:x}", +event.data.u64, +event.events));
      }
      return fmt::format("{}{}", text(count), fmt::join(events, ""));
    });
  }

  void poll() {
    std::map<int, Events> wanted{{-1, Events::in}};
    for (auto left = random_.below(4); left > 0; --left) {
      const int fd = some_watchable_fd();
      wanted[fd] = some_events();
    }
    both("poll", -1, "", [&](auto& s) { return polled(s, wanted); });
  }

  void select() {
    std::array<FdSet, 2> wanted;
    for (auto left = random_.below(6); left > 0; --left) {
      const auto fd = static_cast<std::size_t>(some_watchable_fd());
      wanted.at(random_.below(2)).set(fd);
    }
    const auto digits = [](const FdSet& set) { return (set >> first_fd).to_ulong(); };
    both("select", -1, fmt::format("{:b} {:b}", digits(wanted[0]), digits(wanted[1])),
         [&](auto& s) {
           auto [readable, writable] = wanted;
           const auto count = s.select(2 * first_fd, readable, writable, Duration::zero());
           return count ? fmt::format("{} {:b} {:b}", *count, digits(readable), digits(writable))
                        : text(count);
         });
  }

  sim::Random random_;
  SettledLinux linux_;
  Simulated simulated_;
  std::uint16_t refusing_port_;
  Tally& tally_;
  std::uint64_t family_ = 0;  // `families` stands for a mixture
  std::map<int, Open> open_;
  std::set<int> filled_;  // streams, like the next
  std::set<int> shut_for_reading_;
  int streams_ = 0;
  int calls_ = 0;
  std::string story_;
};

// Bound and never listening, so that it refuses connections and no other program can take it.
std::uint16_t reserve_refusing_port() {
  const int fd = posix::number(::socket(AF_INET, SOCK_STREAM, 0)).or_throw("socket");
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(Endpoint::loopback);
  posix::status(::bind(fd, reinterpret_cast<sockaddr*>(&address), sizeof address)).or_throw("bind");
  return RealSystem::local_port(fd).or_throw("getsockname");
}

// Afterwards the lowest free number is `first_fd`.
void take_low_numbers() {
  while (RealSystem::open("/dev/null", OpenMode::read).or_throw("open") < first_fd) {
  }
  ::close_range(first_fd, ~0U, 0);
}

int compare_sequences(std::uint64_t first_seed, std::uint64_t count) {
  std::signal(SIGPIPE, SIG_IGN);
  const std::uint16_t refusing_port = reserve_refusing_port();
  take_low_numbers();
  SettledLinux::stay_on_this_processor();
  Tally tally;
  int disagreements = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
    try {
      Sequence{seed, refusing_port, tally}.run();
    } catch (const Disagreement& found) {
      if (++disagreements <= 3) fmt::print("seed {}\n{}\n", seed, found.story);
    }
    ::close_range(first_fd, ~0U, 0);
  }
  for (const auto& [outcome, times] : tally) fmt::print("{:>9} {}\n", times, outcome);
  fmt::print("{} sequences, {} disagreements\n", count, disagreements);
  return disagreements == 0 ? 0 : 1;
}

}  // namespace
}  // namespace ae

int main(int argc, char** argv) {
  std::uint64_t first_seed = 0;
  std::uint64_t count = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[1], &first_seed) || !absl::SimpleAtoi(argv[2], &count)) {
    fmt::print(stderr, "usage: against_linux FIRST_SEED COUNT\n");
    return 2;
  }
  return ae::compare_sequences(first_seed, count);
}
