// Timers that are never freed. Each connection has a timer, which is cancelled when the client says
// goodbye. Nobody thought of the connection that ends in an error.
#include "lesson.hpp"
#include "server.hpp"

struct Broken : Server {
  using Server::Server;
  void on_accepted(int fd) override {
    heartbeats[fd] = loop.every(30s, [this, fd] { send(fd, "still there?"); });
  }
  void on_end(int fd) override {
    loop.cancel(heartbeats[fd]);
    close(fd);
  }

  std::map<int, ae::TimerId> heartbeats;
};

struct Fixed : Broken {
  using Broken::Broken;
  void on_error(int fd) override { on_end(fd); }
};

template <class Program>
void test(ae::sim::Simulation& sim) {
  sim.start<Program>("server");
  sim.client().connect(port).send("hello").expect("hello").close();
  sim.run();
}

int main() {
  return lesson("timer_leak", ae::sim::Diagnosis::timers_piling_up, test<Broken>, test<Fixed>,
                {.spare_timers = 0});
}
