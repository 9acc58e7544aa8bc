#pragma once

#include "sim_poller/kernel.hpp"

namespace ae::sim {

// Makes this process's clocks, its calls of epoll, kqueue, event ports, select and poll, and the
// pipes, socket pairs, eventfds and timerfds that it opens, land on `kernel`; or, given null, on
// the real one again. The layer allocates only through operator new.
//
// Files stay real. Each simulated descriptor that the program opens is shadowed by a real duplicate
// of standard input until it is closed or the diversion ends, so no real one can share its number.
// `read` and `write` are simulated on those descriptors alone.
void divert_libc_calls_to(Kernel* kernel);

// Whether the diverted program opened this simulated descriptor itself.
bool was_opened_by_program(int fd);

// The real descriptors that are the agent's, which a diverted program may not close.
void reserve_descriptors_up_to(int highest);

// How often, since it was diverted, it has closed a descriptor that was not open or was the
// agent's.
int count_stray_closes();

}  // namespace ae::sim
