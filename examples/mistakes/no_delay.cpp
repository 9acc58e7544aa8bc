// Forgetting TCP_NODELAY. A reply is written in two pieces. Nagle's algorithm holds the second back
// until the first is acknowledged, and the client's kernel delays that ACK by 40 ms.
#include "lesson.hpp"
#include "server.hpp"

struct Broken : Server {
  using Server::Server;
  void on_accepted(int /*fd*/) override {}
  void on_received(int fd, std::string_view bytes) override {
    send(fd, "you said: ");
    send(fd, bytes);
  }
};

struct Fixed : Broken {
  using Broken::Broken;
  void on_accepted(int fd) override { env.set_no_delay(fd).or_throw("TCP_NODELAY"); }
};

template <class Program>
void test(ae::sim::Simulation& sim) {
  sim.start<Program>("server");
  sim.client().connect(port).send("?").expect("you said: ?", 10ms);
  sim.run();
}

int main() {
  using ae::sim::Fault;
  // No server could meet a deadline through these.
  const ae::sim::Rules rules{.faults = Fault::all - Fault::delays - Fault::no_descriptors};
  return lesson("no_delay", ae::sim::Diagnosis::check_failed, test<Broken>, test<Fixed>, rules);
}
