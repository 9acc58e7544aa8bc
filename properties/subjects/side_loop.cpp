#include "properties/subjects/side_loop.hpp"

#include <algorithm>
#include <utility>

namespace ae::properties {
namespace {

// Hooks have no client data to carry these.
thread_local World::Witness* current_witness = nullptr;
thread_local bool being_called = false;

constexpr int without_sleeping = main_flags | dont_wait;

}  // namespace

class SideLoop::Calling {
 public:
  Calling() { being_called = true; }
  Calling(const Calling&) = delete;
  Calling& operator=(const Calling&) = delete;
  ~Calling() { being_called = false; }
};

bool SideLoop::is_being_called() { return being_called; }

SideLoop::SideLoop(const Api& api, int fd, World::Witness& witness)
    : api_(api), fd_(fd), outer_witness_(std::exchange(current_witness, &witness)), loop_(nullptr) {
  const Calling calling;
  loop_ = api_.create(default_set);
}

SideLoop::~SideLoop() {
  const Calling calling;
  if (loop_ != nullptr) api_.destroy(loop_);
  current_witness = outer_witness_;
}

void SideLoop::fill() {
  if (loop_ == nullptr) return;
  const Calling calling;
  if (fd_ >= 0 && fd_ < default_set) api_.watch(loop_, fd_, directions, on_file, nullptr);
  api_.add_timer(loop_, 0, on_timer, nullptr, on_finalize);
  if (api_.before_sleep != nullptr) api_.before_sleep(loop_, on_sleep);
  if (api_.after_sleep != nullptr) api_.after_sleep(loop_, on_sleep);
  if (api_.set_dont_wait != nullptr) api_.set_dont_wait(loop_, 1);
  if (api_.stop != nullptr) api_.stop(loop_);
}

void SideLoop::run() {
  if (loop_ == nullptr) return;
  const Calling calling;
  api_.process(loop_, without_sleeping);
  if (fd_ >= 0 && fd_ < default_set) api_.unwatch(loop_, fd_, directions);
  api_.process(loop_, without_sleeping);  // a loop that deletes lazily frees the timer now
}

void SideLoop::work_until(int rounds, Churned& churned) {
  constexpr long long never_due = 60'000;
  for (; churned.rounds < rounds; ++churned.rounds) {
    fill();
    {
      const Calling calling;
      api_.cancel(loop_, api_.add_timer(loop_, never_due, on_timer, nullptr, on_finalize));
    }
    run();
  }
}

Churned SideLoop::churn(int first, const World& world) {
  Churned churned{};
  if (loop_ == nullptr) return churned;
  work_until(std::clamp(first, 1, most_rounds / 2), churned);
  churned.bytes_at_end = world.heap_bytes();
  do {
    work_until(2 * churned.rounds, churned);
    churned.bytes_halfway = std::exchange(churned.bytes_at_end, world.heap_bytes());
  } while (churned.bytes_at_end > churned.bytes_halfway && 2 * churned.rounds <= most_rounds);
  return churned;
}

void SideLoop::note_callback() {
  if (!being_called && current_witness != nullptr) current_witness->record(Crossed{});
}

void SideLoop::on_file(aeEventLoop* /*loop*/, int /*fd*/, void* /*data*/, int /*mask*/) {
  note_callback();
}

long long SideLoop::on_timer(aeEventLoop* /*loop*/, long long /*id*/, void* /*data*/) {
  note_callback();
  return ae_nomore;
}

void SideLoop::on_finalize(aeEventLoop* /*loop*/, void* /*data*/) { note_callback(); }
void SideLoop::on_sleep(aeEventLoop* /*loop*/) { note_callback(); }

}  // namespace ae::properties
