// The suite on our own loop: every poller with each clock on the simulated kernel, and epoll, poll
// and select on the real one.
#include "properties/properties.hpp"
#include "properties/subjects/real_world.hpp"

int main(int argc, char** argv) {
  using namespace ae::properties;
  std::vector<Configuration> all = reference_configurations();
  for (const Configuration& real : real_configurations()) all.push_back(real);
  return run_suite(argc, argv, all);
}
