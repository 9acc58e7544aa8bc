#pragma once

#include "sim_poller/kernel.hpp"

namespace ae::conformance {

// Makes this process's epoll, select, poll and clock calls land on `kernel`; or, given null, on the
// real one again.
void divert_libc_calls_to(sim::Kernel* kernel);

// How often, since then, it has closed a descriptor that was not open or was the agent's.
int count_stray_closes();

}  // namespace ae::conformance
