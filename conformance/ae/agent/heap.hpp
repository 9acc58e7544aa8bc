#pragma once

#include <cstdint>
#include <optional>

#include "properties/scenario/trace.hpp"

// The heap that a subject's calls of malloc land on during a scenario. It lies apart from the
// interpreter's, shows what the subject has leaked or damaged, and is the same at the start of
// every scenario, so that a memory error does the same whatever ran before.
//
// A subject that brings an allocator of its own keeps it, and is seen to allocate nothing.
namespace ae::conformance::heap {

// `on_damage` is called from inside the call of free or realloc that finds it, and does not return.
void prepare(void (*on_damage)(properties::Fate));

// Between these, the calling thread's allocations are the subject's.
void begin_scenario();
std::optional<properties::Fate> end_scenario();

std::int64_t live_bytes();
std::int64_t bytes_allocated_in_scenario();

}  // namespace ae::conformance::heap
