// What a program can learn of the machine. Whatever would differ from run to run is made up.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>

#include <algorithm>

#include "sim_poller/libc/guest/guest.hpp"

namespace ae::sim::libc {
namespace {

// They touch only the program's own memory and settings, or read the file system.
constexpr auto harmless_calls = std::to_array<long>({
    SYS_mmap,
    SYS_munmap,
    SYS_mprotect,
    SYS_mremap,
    SYS_madvise,
    SYS_brk,
    SYS_msync,
    SYS_mincore,
    SYS_mlock,
    SYS_munlock,
    SYS_mlockall,
    SYS_munlockall,
    SYS_membarrier,
    SYS_get_mempolicy,
    SYS_set_robust_list,
    SYS_rseq,
    SYS_arch_prctl,
    SYS_personality,
    SYS_uname,
    SYS_umask,
    SYS_getuid,
    SYS_geteuid,
    SYS_getgid,
    SYS_getegid,
    SYS_getgroups,
    SYS_getresuid,
    SYS_getresgid,
    SYS_capget,
    SYS_clock_getres,
    SYS_wait4,
    SYS_waitid,
    SYS_rt_sigpending,
    SYS_sched_getparam,
    SYS_sched_getscheduler,
    SYS_sched_get_priority_min,
    SYS_sched_get_priority_max,
    SYS_getcwd,
    SYS_chdir,
    SYS_stat,
    SYS_lstat,
    SYS_newfstatat,
    SYS_statx,
    SYS_statfs,
    SYS_access,
    SYS_faccessat,
    SYS_faccessat2,
    SYS_readlink,
    SYS_readlinkat,
    SYS_getxattr,
    SYS_lgetxattr,
});

// They succeed, and do nothing.
constexpr auto idle_calls = std::to_array<long>({
    SYS_sched_setaffinity,
    SYS_sched_setscheduler,
    SYS_sched_setparam,
    SYS_setpriority,
    SYS_setpgid,
    SYS_setuid,
    SYS_setgid,
    SYS_setreuid,
    SYS_setregid,
    SYS_setresuid,
    SYS_setresgid,
    SYS_setgroups,
});

// An older Linux lacks them, so programs have another way.
constexpr auto optional_calls = std::to_array<long>({
    SYS_io_uring_setup,
    SYS_close_range,
    SYS_openat2,
    SYS_copy_file_range,
    SYS_pidfd_open,
    SYS_preadv2,
    SYS_pwritev2,
});

bool is_among(std::span<const long> numbers, long number) {
  return std::ranges::contains(numbers, number);
}

long change_limit(int resource, const rlimit* wanted, rlimit* former) {
  if (resource != RLIMIT_NOFILE) return natively(SYS_prlimit64, 0, resource, wanted, former);
  const auto limit = static_cast<rlim_t>(channel->descriptor_limit);
  if (wanted != nullptr && wanted->rlim_cur > limit) return -EPERM;
  if (former != nullptr) *former = {limit, limit};
  return 0;
}

long describe_memory(struct sysinfo* info) {
  struct sysinfo real{};
  natively(SYS_sysinfo, &real);
  *info = {};
  info->totalram = info->freeram = real.totalram;
  info->mem_unit = real.mem_unit;
  return 0;
}

long describe_processors(std::size_t size, unsigned long* set) {
  if (size < sizeof *set) return -EINVAL;
  *set = 0b11;
  return sizeof *set;
}

// Those that would take the program out of the runner's hands are ignored.
long control(const Trap& trap) {
  const int option = trap.integer(0);
  const bool ignored = option == PR_SET_PDEATHSIG || option == PR_SET_DUMPABLE ||
                       option == PR_SET_TSC || option == PR_SET_SECCOMP ||
                       option == PR_SET_SYSCALL_USER_DISPATCH;
  return ignored ? 0 : trap.pass();
}

template <class T>
long clear(T* object) {
  if (object != nullptr) *object = {};
  return 0;
}

}  // namespace

long fill_with_entropy(char* bytes, std::size_t size) {
  for (char& byte : std::span{bytes, size}) byte = static_cast<char>(channel->entropy.next());
  return word(size);
}

Answer machine_call(const Trap& trap) {
  switch (trap.number) {
    case SYS_getrandom: return fill_with_entropy(trap.pointer(0), trap.size(1));
    case SYS_getpid:
    case SYS_getpgrp:
    case SYS_getpgid:
    case SYS_getsid:
    case SYS_setsid: return simulated_pid;
    case SYS_getppid: return simulated_pid - 1;
    case SYS_getpriority: return 20;  // a nice value of 0
    case SYS_getrusage: return clear(trap.pointer<rusage>(1));
    case SYS_times: return clear(trap.pointer<tms>(0));
    case SYS_getcpu: return clear(trap.pointer<unsigned>(0)) + clear(trap.pointer<unsigned>(1));
    case SYS_sysinfo: return describe_memory(trap.pointer<struct sysinfo>(0));
    case SYS_sched_getaffinity:
      return describe_processors(trap.size(1), trap.pointer<unsigned long>(2));
    case SYS_getrlimit: return change_limit(trap.integer(0), nullptr, trap.pointer<rlimit>(1));
    case SYS_setrlimit: return change_limit(trap.integer(0), trap.pointer<rlimit>(1), nullptr);
    case SYS_prlimit64:
      return change_limit(trap.integer(1), trap.pointer<rlimit>(2), trap.pointer<rlimit>(3));
    case SYS_prctl: return control(trap);
    default: break;
  }
  if (is_among(harmless_calls, trap.number)) return trap.pass();
  if (is_among(idle_calls, trap.number)) return 0;
  if (is_among(optional_calls, trap.number)) return refuse(trap, ENOSYS);
  return std::nullopt;
}

}  // namespace ae::sim::libc

// From version 2.41 the C library answers this one without a system call.
extern "C" [[gnu::visibility("default")]] ssize_t getrandom(void* bytes, std::size_t size,
                                                            unsigned /*flags*/) {
  return ae::sim::libc::fill_with_entropy(static_cast<char*>(bytes), size);
}
