#pragma once

#include "properties/scenario/trace.hpp"
#include "properties/subjects/api.hpp"
#include "properties/subjects/world.hpp"

namespace ae::properties {

// A loop beside the scenario's own, for the steps `other-loop` and `churn`. It makes only the
// plainest calls and never sleeps, so none of them is recorded or judged.
class SideLoop {
 public:
  SideLoop(const Api& api, int fd, World::Witness& witness);
  SideLoop(const SideLoop&) = delete;
  SideLoop& operator=(const SideLoop&) = delete;
  ~SideLoop();

  // Whether this thread is inside a call of a side loop.
  static bool is_being_called();

  // Gives it some of all that a loop can hold.
  void fill();
  // Lets what `fill` gave it fire, and end.
  void run();
  // Repeats one round of work, `first` times and then twice as often for as long as the heap grows.
  Churned churn(int first, const World& world);

 private:
  class Calling;

  void work_until(int rounds, Churned& churned);

  static void note_callback();
  static void on_file(aeEventLoop* loop, int fd, void* data, int mask);
  static long long on_timer(aeEventLoop* loop, long long id, void* data);
  static void on_finalize(aeEventLoop* loop, void* data);
  static void on_sleep(aeEventLoop* loop);

  const Api& api_;
  int fd_;
  World::Witness* outer_witness_;
  aeEventLoop* loop_;
};

}  // namespace ae::properties
