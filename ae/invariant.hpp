#pragma once

#include <cstdio>
#include <cstdlib>

namespace ae {

// Whether the loop calls `check_invariants` by itself. A test may call it in any build.
#ifdef NDEBUG
constexpr bool is_debug_build = false;
#else
constexpr bool is_debug_build = true;
#endif

inline void check_invariant(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "ae: a broken invariant: %s\n", claim);
  std::abort();
}

}  // namespace ae
