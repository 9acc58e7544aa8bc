#pragma once

#include <map>
#include <span>
#include <vector>

#include "properties/subjects/world.hpp"
#include "sim_poller/kernel.hpp"

namespace ae::properties {

// The world of one scenario, on a simulated kernel of its own.
class SimWorld : public World, private sim::Supervisor {
 public:
  SimWorld(std::uint64_t seed, std::span<const Step> steps);
  SimWorld(const SimWorld&) = delete;
  SimWorld& operator=(const SimWorld&) = delete;
  ~SimWorld() override = default;

  sim::Kernel& kernel() { return kernel_; }

  void begin(Witness& witness) override;
  [[nodiscard]] Micros now() const override { return kernel_.monotonic_time().time_since_epoch(); }
  void act(const Step& step) override;
  void schedule(Micros delay, std::function<void()> event) override;
  void observe(int fd) override;
  [[nodiscard]] bool is_observed(int fd) const override;
  void record_readiness() override;
  void begin_refusable_call() override;
  void end_refusable_call() override;
  DescriptorsSeen count_descriptors() override;

 protected:
  enum class Amount : std::uint8_t { one_byte, all_that_fits };

  // The descriptors that a scenario names, in order. Nothing else may take their numbers.
  static std::vector<int> named_descriptors(std::span<const Step> steps);

  // All that is done to descriptors, which RealWorld does to real ones instead. A step that cannot
  // be taken, such as sending after a hang-up, simply has no effect.
  virtual FdPair open_pair(bool sockets);
  virtual void move_onto(int fd, int number);
  virtual void close(int fd);
  virtual void write(int fd, Amount amount);
  virtual void read_all(int fd);
  virtual void stop_writing(int fd);
  [[nodiscard]] virtual Events readiness(int fd) const;
  [[nodiscard]] virtual std::vector<int> open_descriptors() const;
  [[nodiscard]] virtual bool is_poller(int fd) const;
  virtual bool closes_on_exec(int fd);

 private:
  struct Connection {
    int peer = -1;  // once it has closed
    bool observed = false;
    Readiness recorded{};
  };

  Result<> admit(sim::Call call) override;
  void wait_began(Timeout timeout) override;
  void wait_ended(sim::WaitEnd end) override;

  Connection& open(int fd, Op kind);
  Connection& connection(int fd);
  void act_on(int fd, Op op);
  void close_peer(Connection& connection);
  void record_wall_clock();
  void record_deliveries();

  sim::Kernel kernel_;
  Witness* witness_ = nullptr;
  std::map<int, Connection> connections_;
  std::vector<int> subjects_own_;  // as they were last counted, but for its pollers
  bool refuse_next_ = false;
  bool refusing_ = false;
  bool poller_broken_ = false;
};

}  // namespace ae::properties
