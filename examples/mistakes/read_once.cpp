// Reading only once under edge triggering. It works until two requests arrive together: the second
// stays in the socket, and no edge will ever announce it.
#include "lesson.hpp"
#include "server.hpp"

struct Broken : Server {
  using Server::Server;
  void on_readable(int fd) override { read_once(fd); }
};

struct Fixed : Server {
  using Server::Server;
  void on_readable(int fd) override {
    while (read_once(fd)) {
    }
  }
};

template <class Program>
void test(ae::sim::Simulation& sim) {
  const std::string first(600, 'a');
  const std::string second(600, 'b');
  sim.start<Program>({.edge_triggered = true});
  sim.client().connect(port).send(first).sleep(1ms).send(second).expect(first + second);
  sim.run();
}

int main() {
  return lesson("read_once", ae::sim::Diagnosis::blocks_for_ever, test<Broken>, test<Fixed>);
}
