#pragma once

#include <functional>
#include <memory>

namespace ae::sim {

// A function with a stack of its own, which runs on the caller's thread until it suspends itself.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body);  // which must not throw
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  void resume();   // from outside
  void suspend();  // from inside
  [[nodiscard]] bool has_ended() const { return ended_; }

 private:
  struct Stack;

  std::function<void()> body_;
  std::unique_ptr<Stack> stack_;
  bool ended_ = false;
};

}  // namespace ae::sim
