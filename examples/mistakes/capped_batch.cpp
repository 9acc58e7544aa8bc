// A capped batch that starves. Accepting at most 1,000 connections at a time is fair to the clients
// already there. But under edge triggering, nothing announces the rest of a storm of 4,000.
#include "lesson.hpp"
#include "server.hpp"

struct Broken : Server {
  using Server::Server;
  void on_connecting() override { accept_batch(); }

  // True if it stopped at the cap.
  bool accept_batch() {
    int accepted = 0;
    while (accepted < 1'000 && accept_one()) ++accepted;
    return accepted == 1'000;
  }
};

struct Fixed : Broken {
  using Broken::Broken;
  void on_connecting() override {
    if (accept_batch()) loop.after(0ms, [this] { on_connecting(); });
  }
};

template <class Program>
void test(ae::sim::Simulation& sim) {
  sim.start<Program>({.edge_triggered = true});
  const int clients = sim.random().below(20) == 0 ? 4'000 : 4;  // one seed in 20 is a storm
  for (int i = 0; i < clients; ++i) sim.client().connect(port).send("hi").expect("hi");
  sim.run();
}

int main() {
  return lesson("capped_batch", ae::sim::Diagnosis::blocks_for_ever, test<Broken>, test<Fixed>);
}
