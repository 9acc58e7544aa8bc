// A zero timeout that spins. When a socket is full, the server tries again "as soon as possible",
// and so takes a whole core for as long as one client is slow to read.
#include "lesson.hpp"
#include "server.hpp"

struct Broken : Server {
  using Server::Server;
  void on_full(int fd) override {
    loop.after(0ms, [this, fd] { flush(fd); });
  }
};

struct Fixed : Server {
  using Server::Server;
  void on_full(int fd) override { flush_when_writable(fd); }
};

template <class Program>
void test(ae::sim::Simulation& sim) {
  sim.start<Program>("server");
  sim.client().connect(port).send("hi").sleep(1s).expect("hi");
  sim.run();
}

int main() {
  return lesson("zero_timeout", ae::sim::Diagnosis::busy_loop, test<Broken>, test<Fixed>);
}
