// A port of ae that keeps its behaviour and none of its interface. adapter.cpp gives it one.
#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

class Reactor {
 public:
  using Clock = std::chrono::steady_clock;
  using Delay = std::chrono::milliseconds;

  struct Directions {
    bool read;
    bool write;
  };

  struct Watcher {
    virtual ~Watcher() = default;
    virtual void on_ready(int fd, Directions ready) = 0;
  };

  // Returns the delay until its next call, if there is to be one.
  using Task = std::function<std::optional<Delay>(long long id)>;

  struct Work {
    bool descriptors;
    bool timers;
    bool may_block;
  };

  explicit Reactor(int size) : size_(size) {}
  ~Reactor() {
    do {
      while (!timers_.empty()) cancel(timers_.begin()->first);
      release_ended();
    } while (!timers_.empty());
  }

  void watch(int fd, Directions directions, Watcher& watcher) {
    if (fd < 0 || fd >= size_) throw std::out_of_range("descriptor");
    if (directions.read) slots_[fd].reader = latest_reader_[fd] = &watcher;
    if (directions.write) slots_[fd].writer = &watcher;
  }

  void unwatch(int fd, Directions directions) {
    Slot& slot = slots_[fd];
    if (directions.read) slot.reader = nullptr;
    if (directions.write) slot.writer = nullptr;
    if (slot.reader == nullptr && slot.writer == nullptr) slots_.erase(fd);
  }

  // The task is destroyed after the turn in which the timer ends.
  long long schedule(Delay delay, Task task) {
    timers_[next_id_] = std::make_shared<Timer>(Timer{after(delay), std::move(task), passes_});
    return next_id_++;
  }

  bool cancel(long long id) {
    auto found = timers_.extract(id);
    if (found) ended_.push_back(std::move(found.mapped()));
    return !found.empty();
  }

  // Returns how many descriptors and timers it served.
  int turn(Work work) {
    const bool polls = !slots_.empty() || (work.timers && work.may_block);
    const int served = polls && (work.descriptors || work.timers) ? poll_and_serve(work) : 0;
    return served + (work.timers ? run_timers() : 0);
  }

 private:
  struct Slot {
    Watcher* reader = nullptr;
    Watcher* writer = nullptr;
  };

  struct Timer {
    Clock::time_point deadline;  // the greatest there is, while it runs
    Task task;
    long long armed_in_pass;
  };

  static Clock::time_point after(Delay delay) {
    const Delay century = std::chrono::hours{24 * 36525};
    return Clock::now() + std::clamp(delay, Delay{0}, century);
  }

  [[nodiscard]] int timeout(Work work) const {
    if (!work.may_block) return 0;
    auto earliest = Clock::time_point::max();
    for (const auto& [id, timer] : timers_) earliest = std::min(earliest, timer->deadline);
    if (!work.timers || earliest == Clock::time_point::max()) return -1;
    const Delay left = std::chrono::ceil<Delay>(earliest - Clock::now());
    return static_cast<int>(std::clamp(left, Delay{0}, Delay{INT_MAX}).count());
  }

  [[nodiscard]] Slot slot(int fd) const { return slots_.count(fd) > 0 ? slots_.at(fd) : Slot{}; }

  int poll_and_serve(Work work) {
    std::vector<pollfd> fds;
    for (const auto& [fd, slot] : slots_) {
      const int events = (slot.reader ? POLLIN : 0) | (slot.writer ? POLLOUT : 0);
      fds.push_back({fd, static_cast<short>(events), 0});
    }
    const int count = poll(fds.data(), fds.size(), timeout(work));
    if (count <= 0 || !work.descriptors) return 0;
    for (const pollfd& entry : fds) {
      const Directions ready{(entry.revents & ~POLLOUT) != 0, (entry.revents & ~POLLIN) != 0};
      const bool reads = ready.read && slot(entry.fd).reader != nullptr;
      if (reads) slot(entry.fd).reader->on_ready(entry.fd, ready);
      Watcher* const writer = ready.write ? slot(entry.fd).writer : nullptr;
      const bool is_served = reads && writer == latest_reader_[entry.fd];
      if (writer != nullptr && !is_served) writer->on_ready(entry.fd, ready);
    }
    return count;
  }

  int run_timers() {
    const long long pass = ++passes_;
    int fired = 0;
    for (auto next = timers_.begin(); next != timers_.end();) {
      const long long id = next->first;
      if (auto timer = next->second;
          timer->armed_in_pass < pass && timer->deadline <= Clock::now()) {
        timer->deadline = Clock::time_point::max();
        const std::optional<Delay> period = timer->task(id);
        timer->deadline = after(period.value_or(Delay{0}));
        timer->armed_in_pass = passes_;
        if (!period) cancel(id);
        ++fired;
      }
      next = timers_.upper_bound(id);
    }
    release_ended();
    return fired;
  }

  void release_ended() {
    while (!ended_.empty()) std::exchange(ended_, {});
  }

  int size_;
  long long next_id_ = 0;
  long long passes_ = 0;
  std::map<int, Slot> slots_;
  std::map<int, Watcher*> latest_reader_;
  std::map<long long, std::shared_ptr<Timer>> timers_;
  std::vector<std::shared_ptr<Timer>> ended_;
};
