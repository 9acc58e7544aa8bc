#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "examples/echo/echo.hpp"
#include "sim_poller/runner/explore.hpp"

// Small programs for the runner's own tests.
namespace ae::sim {

inline constexpr std::uint16_t port = 7000;

inline Process& start_echo(Simulation& sim, const ProcessOptions& options = {}) {
  return sim.start<Echo>(options, port, [](std::size_t) {});
}

// A program written in place, as the body of its constructor.
struct Sketch {
  using Body = std::function<void(Sketch&)>;

  Sketch(Environment& environment, const Body& body) : env(environment) { body(*this); }

  int own(Result<int> fd) { return owned.emplace_back(env, fd.or_throw("opening")).get(); }

  void on_readable(int fd, std::function<void(int)> action) {
    loop.watch(fd, Mask::readable, [action](int ready, Mask) { action(ready); }).or_throw("watch");
  }

  void on_connection(std::function<void(int)> action) {
    on_readable(own(env.listen({port}, 16)), [this, action](int listener) {
      if (const auto fd = env.accept(listener)) action(*fd);
    });
  }

  // The bytes, "end", or the name of the error.
  std::string read(int fd) {
    std::array<char, 64> buffer;
    const auto count = env.read(fd, buffer);
    if (!count) return name_of(count.error());
    return *count == 0 ? "end" : std::string{buffer.data(), *count};
  }

  Environment& env;
  Environment::Loop& loop = env.loop();
  std::vector<Descriptor<Environment>> owned;
};

// Appends a byte from each client to a file, and answers "+" once it thinks that safe.
class Journal {
 public:
  enum class Care : std::uint8_t { none, file, file_and_directory };

  Journal(Environment& env, Care care)
      : sketch_(env, [this, care](Sketch& self) {
          const int file = self.own(self.env.open("journal", OpenMode::append));
          if (care == Care::file_and_directory) self.env.sync_directory(".").or_throw("sync");
          self.on_connection([=, this](int fd) { serve(fd, file, care); });
        }) {}

 private:
  void serve(int client, int file, Care care) {
    Environment& env = sketch_.env;
    clients_[client] = {env, client};
    sketch_.on_readable(client, [=, this, &env](int fd) {
      char entry = 0;
      const auto count = env.read(fd, {&entry, 1});
      if (count.error() == would_block) return;
      if (count && *count == 1) {
        env.write(file, {&entry, 1}).or_throw("write");
        if (care != Care::none) env.sync(file).or_throw("sync");
        static_cast<void>(env.send(fd, "+"));
      }
      env.loop().unwatch(fd);
      clients_.erase(fd);
    });
  }

  std::map<int, Descriptor<Environment>> clients_;
  Sketch sketch_;
};

// Whatever was acknowledged is on the disk at the end.
inline Test durability(Journal::Care care) {
  return [care](Simulation& sim) {
    sim.start<Journal>("server", care);
    std::string acknowledged;
    for (const std::string entry : {"a", "b", "c"}) {
      sim.client(entry).connect(port).send(entry).expect("+").then(
          [&acknowledged, entry](Client&) { acknowledged += entry; });
    }
    sim.run();
    const std::string& kept = sim.kernel().disk()["journal"].bytes;
    sim.check(acknowledged.find_first_not_of(kept) == std::string::npos, "no entry is lost");
  };
}

}  // namespace ae::sim
