// A stack is entered once with setcontext, and from then on with a jump, which unlike swapcontext
// makes no system call. Stacks are kept for reuse, since mapping one costs more than a short run.
#undef _FORTIFY_SOURCE  // whose longjmp refuses to change stacks
#ifdef __APPLE__
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
#endif

#include "sim_poller/runner/fiber.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <csetjmp>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

// AddressSanitizer has to be told of each switch. These are null in a program that lacks it.
#ifdef __ELF__
extern "C" [[gnu::weak, gnu::visibility("default")]] void __sanitizer_start_switch_fiber(
    void** fake_stack, const void* bottom, std::size_t size);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __sanitizer_finish_switch_fiber(
    void* fake_stack, const void** former_bottom, std::size_t* former_size);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(
    const volatile void* start, std::size_t size);
#endif

// AddressSanitizer takes the C library's jump for one that abandons frames, and clears up after it
// with a system call. It does not see the compiler's own, which not every processor has.
#ifdef __x86_64__
#define AE_SET_JUMP(registers) __builtin_setjmp(reinterpret_cast<void**>(registers))
#define AE_JUMP(registers) __builtin_longjmp(reinterpret_cast<void**>(registers), 1)
#else
#define AE_SET_JUMP(registers) _setjmp(registers)
#define AE_JUMP(registers) _longjmp(registers, 1)
#endif

namespace ae::sim {
namespace {

constexpr std::size_t stack_bytes = 8U << 20U;  // as Linux gives a main thread
constexpr std::size_t guard_bytes = 64U << 10U;

struct Context {
  std::jmp_buf registers{};
  const ucontext_t* first_entry = nullptr;
  const void* bottom = nullptr;
  std::size_t size = 0;
  void* fake_stack = nullptr;
};

void depart([[maybe_unused]] Context& from, [[maybe_unused]] const Context& to) {
#ifdef __ELF__
  if (__sanitizer_start_switch_fiber == nullptr) return;
  __sanitizer_start_switch_fiber(&from.fake_stack, to.bottom, to.size);
#endif
}

void arrive([[maybe_unused]] const Context& at, [[maybe_unused]] Context& from) {
#ifdef __ELF__
  if (__sanitizer_finish_switch_fiber == nullptr) return;
  __sanitizer_finish_switch_fiber(at.fake_stack, &from.bottom, &from.size);
#endif
}

[[gnu::noinline, gnu::no_sanitize_address]] void jump_to(Context& there) {
  AE_JUMP(there.registers);
}

// Returns when `there` switches back.
[[gnu::noinline, gnu::no_sanitize_address]] void switch_stacks(Context& here, Context& there) {
  if (AE_SET_JUMP(here.registers) == 0) {
    const ucontext_t* const entry = std::exchange(there.first_entry, nullptr);
    depart(here, there);
    if (entry != nullptr) setcontext(entry);
    jump_to(there);
  }
  arrive(here, there);
}

}  // namespace

struct Fiber::Stack {
  Stack() {
    if (memory == MAP_FAILED) throw std::bad_alloc{};
    mprotect(memory, guard_bytes, PROT_NONE);
    getcontext(&entry);
    entry.uc_stack.ss_sp = memory;
    entry.uc_stack.ss_size = stack_bytes;
    makecontext(&entry, run_fibers, 0);
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() {
#ifdef __ELF__
    // Its last frames never return, so their guards would be left for whatever is mapped next.
    if (__asan_unpoison_memory_region != nullptr) {
      __asan_unpoison_memory_region(memory, stack_bytes);
    }
#endif
    munmap(memory, stack_bytes);
  }

  static void run_fibers() {
    Stack& self = *entering;
    arrive(self.inside, self.outside);
    for (;;) {
      self.fiber->body_();
      self.fiber->ended_ = true;
      self.fiber->suspend();
    }
  }

  static inline thread_local Stack* entering = nullptr;  // makecontext cannot pass a pointer
  static thread_local std::vector<std::unique_ptr<Stack>> spare;

  void* memory = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  ucontext_t entry{};
  Context inside{.first_entry = &entry, .bottom = memory, .size = stack_bytes};
  Context outside{};
  Fiber* fiber = nullptr;
};

thread_local std::vector<std::unique_ptr<Fiber::Stack>> Fiber::Stack::spare;

Fiber::Fiber(std::function<void()> body) : body_(std::move(body)) {
  if (Stack::spare.empty()) {
    stack_ = std::make_unique<Stack>();
  } else {
    stack_ = std::move(Stack::spare.back());
    Stack::spare.pop_back();
  }
  stack_->fiber = this;
}

Fiber::~Fiber() {
  if (ended_) Stack::spare.push_back(std::move(stack_));
}

void Fiber::resume() {
  Stack::entering = stack_.get();
  switch_stacks(stack_->outside, stack_->inside);
}

void Fiber::suspend() { switch_stacks(stack_->inside, stack_->outside); }

}  // namespace ae::sim
