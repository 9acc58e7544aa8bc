#pragma once

#include "ae/clocks.hpp"
#include "ae/event_loop.hpp"
#include "real_pollers/pollers.hpp"
#include "real_pollers/real_system.hpp"

namespace ae {

using DefaultPoller = BestPoller<RealSystem>;
using DefaultClock = MonotonicClock<RealSystem>;

// ae::DefaultLoop loop{ae::real_system, 1024};
using DefaultLoop = EventLoop<DefaultPoller, DefaultClock>;

}  // namespace ae
