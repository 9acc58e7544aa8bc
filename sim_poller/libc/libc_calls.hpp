#pragma once

#include "sim_poller/kernel.hpp"

namespace ae::sim {

// Makes this process's epoll, select, poll and clock calls land on `kernel`; or, given null, on the
// real one again.
void divert_libc_calls_to(Kernel* kernel);

// The real descriptors that are the agent's, which a diverted program may not close.
void reserve_descriptors_up_to(int highest);

// How often, since it was diverted, it has closed a descriptor that was not open or was the
// agent's.
int count_stray_closes();

}  // namespace ae::sim
