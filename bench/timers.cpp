// Timers: the classic calls beside Redis's ae, and the rest beside the other libraries.
#include <string>
#include <vector>

#include "bench/contestants.hpp"

namespace ae::bench {
namespace {

constexpr int million = 1'000'000;

Table table_of(const std::string& name, std::string title, std::string method, std::string rows) {
  return {"timers-" + name, std::move(title), std::move(method), "ns each", std::move(rows)};
}

void classic_calls() {
  const Table table = table_of(
      "classic", "Timers, beside Redis's ae",
      "These are the calls of `ae.h`, or their like in C++. To re-arm is to delete a random timer "
      "and create another. An "
      "iteration after every 256 calls is included. A burst is created with no delay and then "
      "fired, again and again. An idle iteration polls one descriptor and finds no timer due. "
      "Redis's ae walks a list, which here is new and lies in order in memory: that is its best "
      "case.",
      "Work");
  const Program cpp{our_cpp.name, {"bench/trial_ours", "classic"}};
  const auto rows = [&](const std::string& name, const std::string& workload,
                        const std::vector<int>& sizes) {
    for (const int size : sizes) {
      compare(table, name + " " + with_commas(size),
              doing({workload, std::to_string(size)}, {cpp, our_libae, redis_ae}),
              {{our_libae.name, {redis_ae.name}}});
    }
  };
  rows("Creating and deleting one among", "create-delete", {10, 1000, 100'000});
  rows("Re-arming one among", "rearm", {10, 1000, 100'000});
  rows("Each in a burst of", "create-expire", {10, 1000, 100'000, million});
  rows("An idle iteration among", "iterate", {10, 1000, 100'000});
}

void beside_libraries(const Table& table, const std::string& row, const std::string& workload,
                      int size) {
  compare(table, row,
          doing({workload, std::to_string(size)}, {our_cpp, libev, libevent, libuv, asio}),
          {{our_cpp.name, other_libraries}});
}

void rescheduling() {
  Table table = table_of(
      "reschedule", "Rescheduling a timer",
      "A random timer is moved to 60 s from now, by `reschedule`, `ev_timer_again`, `event_add` "
      "with a common timeout, `uv_timer_start` or `expires_after`. After churn, ten times as many "
      "timers have come and gone between the live ones. Our ids then need a hash table, where the "
      "other libraries are handed a pointer. On any loop, a program can do better still by storing "
      "the time of its last activity and re-arming on expiry, as libev's manual advises.",
      "Timers");
  table.plot = true;
  for (const int size : {10, 1000, 100'000, million}) {
    beside_libraries(table, with_commas(size), "rearm", size);
    beside_libraries(table, with_commas(size) + ", after churn", "rearm-churned", size);
  }
}

void firing() {
  const Table table = table_of(
      "expire", "Firing timers",
      "In the first row, all the deadlines have passed when the loop looks. Like Redis's ae, ours "
      "then fires the newest first, while the others sort by deadline. In the second, the "
      "deadlines "
      "are spread over 500 ms, and the cost of sleeping and waking is included.",
      "100,000 timers fall due");
  beside_libraries(table, "All at once", "expire", 100'000);
  beside_libraries(table, "A few at a time", "expire-gradually", 100'000);
}

}  // namespace
}  // namespace ae::bench

int main() {
  return ae::bench::run_group([] {
    ae::bench::classic_calls();
    ae::bench::rescheduling();
    ae::bench::firing();
  });
}
