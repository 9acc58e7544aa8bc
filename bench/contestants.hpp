#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

#include "bench/harness.hpp"
#include "tests/support/programs.hpp"

// How to start each of the programs in trials/.
namespace ae::bench {

using Words = std::vector<std::string>;

struct Program {
  std::string name;
  Words command;  // run in the build folder, since LD_PRELOAD cannot quote a path
};

inline const Program our_cpp{"C++", {"bench/trial_ours", "epoll"}};
inline const Program our_libae{"libae", {"LD_PRELOAD=lib/libae.so bench/trial_classic.so", "true"}};
inline const Program redis_ae{
    "Redis's ae",
    {"LD_PRELOAD=bench/trial_classic.so", "../packages/redis-server-7.4.7/bin/redis-server"}};
inline const Program libev{"libev", {"bench/trial_libev"}};
inline const Program libevent{"libevent", {"bench/trial_libevent"}};
inline const Program libuv{"libuv", {"bench/trial_libuv"}};
inline const Program asio{"Asio", {"bench/trial_asio"}};

inline Program raw(const std::string& call) { return {"raw " + call, {"bench/trial_raw", call}}; }

inline const Words other_libraries{libev.name, libevent.name, libuv.name, asio.name};

// `order` is what trials/workloads.hpp reads as an Order.
inline std::vector<Contestant> doing(const Words& order, const std::vector<Program>& programs) {
  std::vector<Contestant> contestants;
  for (const Program& program : programs) {
    Words command{"timeout", "--foreground", "300", "env", "-C", test::build_folder};
    command.insert(command.end(), program.command.begin(), program.command.end());
    command.insert(command.end(), order.begin(), order.end());
    contestants.push_back({program.name, [command] { return number_from(command); }});
  }
  return contestants;
}

inline std::string with_commas(int count) { return fmt::format("{}", fmt::group_digits(count)); }

}  // namespace ae::bench
