// Does Redis keep the writes that it has acknowledged, when the power fails?
//
//   power_cut PATH/TO/redis-server always|everysec|no
#include <iostream>
#include <string>
#include <vector>

#include "sim_poller/runner/explore.hpp"

using namespace std::chrono_literals;
using ae::sim::Client;
using ae::sim::Simulation;

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: power_cut PATH/TO/redis-server always|everysec|no\n";
    return 2;
  }
  const std::string redis = argv[1];
  const std::string policy = argv[2];

  const auto test = [&](Simulation& sim) {
    sim.spawn("redis", {redis, "--port", "7000", "--save", "", "--appendonly", "yes",
                        "--appendfsync", policy});
    std::vector<std::string> acknowledged;
    const std::vector<std::string> keys{"a", "b", "c"};
    Client& writer = sim.client("writer").connect(7000);
    for (const std::string& key : keys) writer.send("SET " + key + " 1\r\n").sleep(1ms);
    for (const std::string& key : keys) {
      writer.receive_until("\r\n").then([&](Client& self) {
        if (self.reply() == "+OK\r\n") acknowledged.push_back(key);
      });
    }
    sim.run_clients();
    sim.run_for(500ms);  // in which the power may still fail
    sim.stop_faults();
    sim.run_for(2s);

    for (const std::string& key : acknowledged) {
      Client& reader = sim.client("reader").connect(7000).send("EXISTS " + key + "\r\n");
      reader.receive_until("\r\n").then([&](Client& self) {
        sim.check(self.reply() == ":1\r\n", "no acknowledged write is lost");
      });
    }
    sim.run();
  };
  const auto report = ae::sim::explore(policy, test);
  std::cout << report;
  return report ? 0 : 1;
}
