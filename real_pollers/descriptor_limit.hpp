#pragma once

#include <sys/resource.h>

#include <algorithm>

namespace ae {

// Raises this process's limit on open descriptors towards `wanted`, as far as its hard limit
// allows, and returns how many of them it may now have.
inline int raise_descriptor_limit(int wanted) {
  const auto target = static_cast<rlim_t>(std::max(wanted, 0));
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
  const rlimit raised{std::min(target, limit.rlim_max), limit.rlim_max};
  if (limit.rlim_cur < target && ::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return static_cast<int>(std::min(target, limit.rlim_cur));
}

}  // namespace ae
