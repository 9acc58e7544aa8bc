#include "sim_poller/spawn/child.hpp"

#include <elf.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <csignal>
#include <cstring>
#include <stdexcept>

#include "sim_poller/libc/c_time.hpp"
#include "sim_poller/text/text_file.hpp"

// The guest library is part of this one (guest_image.cpp.in), so that nothing has to be found.
extern "C" const char ae_guest_image[];
extern "C" const char ae_guest_image_end[];

namespace ae::sim {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_looks = 20ms;  // at a child that does not answer
constexpr Duration longest_real_sleep = 2min;
constexpr int looks_before_sleep = 8'192;  // 0.1 to 0.3 ms, a few times what waking costs

int guest_library() {
  static const host::Fd file = [] {
    host::Fd made = host::memory_file("ae-guest");
    const std::string_view image{ae_guest_image, ae_guest_image_end};
    RealSystem::write(made.get(), image).or_throw("writing the guest library");
    // The loader would only warn that it cannot preload it, and then run the program for real.
    const std::string path = "/proc/self/fd/" + std::to_string(made.get());
    const host::Fd opened = host::own(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "opening /proc");
    void* const code = ::mmap(nullptr, 1, PROT_EXEC, MAP_PRIVATE, opened.get(), 0);
    posix::status(code == MAP_FAILED ? -1 : ::munmap(code, 1)).or_throw("running code from memory");
    return made;
  }();
  return file.get();
}

template <class T>
T read_struct(int fd, std::size_t offset) {
  T value{};
  const std::string bytes = host::read_from(fd, offset, sizeof value);
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

// A program that ignored LD_PRELOAD would run on the real network and the real disk.
void require_preloading(const std::filesystem::path& program, bool may_be_script = true) {
  const auto refuse = [&](const char* reason) {
    throw std::runtime_error{program.string() + reason};
  };
  const host::Fd file = host::own(::open(program.c_str(), O_RDONLY | O_CLOEXEC), program.c_str());
  const std::string start = host::read_from(file.get(), 0, 256);
  if (may_be_script && start.starts_with("#!")) {
    for (const std::string_view word : split(std::string_view{start}.substr(2), " \t\n")) {
      if (!word.empty()) return require_preloading(word, /*may_be_script=*/false);
    }
  }
  const auto header = read_struct<Elf64_Ehdr>(file.get(), 0);
  if (!start.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_machine != EM_X86_64) {
    refuse(" is not an x86-64 program");
  }
  using std::filesystem::perms;
  if ((status(program).permissions() & (perms::set_uid | perms::set_gid)) != perms::none ||
      ::fgetxattr(file.get(), "security.capability", nullptr, 0) > 0) {
    refuse(" gains privileges when it runs, so nothing can be preloaded: use a plain copy");
  }
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const std::size_t offset = header.e_phoff + i * header.e_phentsize;
    if (read_struct<Elf64_Phdr>(file.get(), offset).p_type == PT_INTERP) return;
  }
  refuse(" is linked statically, so nothing can be preloaded: link it dynamically");
}

// Its children then have the same addresses in every run. Some containers forbid it.
class FixedAddresses {
 public:
  FixedAddresses() { ::personality(former_ | ADDR_NO_RANDOMIZE); }
  FixedAddresses(const FixedAddresses&) = delete;
  FixedAddresses& operator=(const FixedAddresses&) = delete;
  ~FixedAddresses() { ::personality(former_); }

 private:
  unsigned former_ = static_cast<unsigned>(::personality(0xffff'ffff));
};

libc::Channel* map_channel(int memory) {
  RealSystem::truncate(memory, sizeof(libc::Channel)).or_throw("sizing the channel");
  void* const mapped =
      ::mmap(nullptr, sizeof(libc::Channel), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  posix::status(mapped == MAP_FAILED ? -1 : 0).or_throw("mapping the channel");
  return static_cast<libc::Channel*>(mapped);
}

}  // namespace

Child::SharedProcessor::SharedProcessor() {
  if (users++ > 0) return;
  ::sched_getaffinity(0, sizeof formerly_allowed, &formerly_allowed);
  cpu_set_t here{};
  CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &here);
  ::sched_setaffinity(0, sizeof here, &here);
}

Child::SharedProcessor::~SharedProcessor() {
  if (--users == 0) ::sched_setaffinity(0, sizeof formerly_allowed, &formerly_allowed);
}

cpu_set_t Child::SharedProcessor::others() {
  cpu_set_t others = formerly_allowed;
  CPU_CLR(static_cast<std::size_t>(::sched_getcpu()), &others);
  return others;
}

Child::Child() : channel_(map_channel(memory_.get())) {}

Child::~Child() {
  if (pid_ != 0 && !status_) {
    ::kill(pid_, SIGKILL);
    host::reap(pid_);
  }
  ::munmap(channel_, sizeof *channel_);
}

void Child::start(host::Launch launch, int output) {
  require_preloading(launch.program);
  launch.descriptors = {output, output, guest_library(), memory_.get()};
  static_assert(libc::library_fd == 3 && libc::channel_fd == 4);
  launch.environment.emplace_back("LD_PRELOAD=/proc/self/fd/3");
  channel_->turn = libc::turn_of(0);
  const FixedAddresses fixed;
  pid_ = host::start(launch);
}

// It has only one thread so far, and the later ones inherit the choice.
void Child::move_to_other_processors() {
  const cpu_set_t others = SharedProcessor::others();
  if (::sched_setaffinity(pid_, sizeof others, &others) == 0) {
    channel_->looks_before_sleep = looks_before_sleep;
  }
}

void Child::give_turn(int thread) {
  auto& sleeps = channel_->threads.at(static_cast<std::size_t>(thread)).sleeps;
  channel_->turn = libc::turn_of(thread);
  if (sleeps != 0 && sleeps.exchange(0) != 0) ::syscall(SYS_futex, &sleeps, FUTEX_WAKE, 1);
}

Duration Child::processor_time() const {
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(pid_, &clock) == 0) ::clock_gettime(clock, &used);
  return libc::duration_of(used);
}

// The limit is on the child's own processor time, so a busy machine does not change the verdict.
Child::Stop Child::await(int thread, Duration compute_limit) {
  std::atomic<std::uint32_t>& turn = channel_->turn;
  channel_->watch_turn(libc::turn_of(thread));
  const timespec pause = libc::timespec_of(between_looks);
  std::optional<Duration> used_at_first;
  Duration used{};
  Duration idle{};
  for (std::uint32_t seen = turn; seen != libc::runners_turn; seen = turn) {
    const std::uint32_t marked = seen | libc::runner_sleeps;
    if (!turn.compare_exchange_strong(seen, marked)) continue;
    if (::syscall(SYS_futex, &turn, FUTEX_WAIT, marked, &pause) == 0) continue;
    if (errno != ETIMEDOUT) continue;
    if (int status = 0; ::waitpid(pid_, &status, WNOHANG) != 0) {
      status_ = status;
      return Stop::is_gone;
    }
    const Duration used_before = std::exchange(used, processor_time());
    idle = used == used_before ? idle + between_looks : Duration{};
    if (!used_at_first) used_at_first = used;
    if (used - *used_at_first > compute_limit) return Stop::computes;
    if (idle > longest_real_sleep) return Stop::sleeps;
  }
  return Stop::asks;
}

void Child::demand_stack(int thread) const {
  const int tid = channel_->threads.at(static_cast<std::size_t>(thread)).real_tid;
  ::syscall(SYS_tgkill, pid_, tid, SIGTRAP);
}

}  // namespace ae::sim
