#include <chrono>

#include "real_pollers/default_loop.hpp"
#include "sim_poller/sim_poller.hpp"

using namespace std::chrono_literals;

int main() {
  // On the operating system's best poller.
  ae::DefaultLoop loop{ae::real_system, 1024};
  loop.after(10ms, [&] { loop.stop(); });
  loop.run().or_throw("running the loop");

  // The same loop on a simulated kernel, where a day takes no time.
  ae::sim::Kernel kernel;
  ae::sim::Loop simulated{kernel, 1024};
  const ae::Instant start = kernel.monotonic_time();
  simulated.after(24h, [&] { simulated.stop(); });
  simulated.run().or_throw("running the simulated loop");

  return kernel.monotonic_time() - start == 24h ? 0 : 1;
}
