// Timers: the classic calls beside Redis's ae, and the rest beside the other libraries.
#include <array>
#include <string>

#include "bench/contestants.hpp"

namespace ae::bench {
namespace {

constexpr std::array sizes{10, 1000, 100'000, 1'000'000};

Table table_of(const std::string& name, std::string title, std::string method, bool plot = false) {
  return {.id = "timers-" + name,
          .title = std::move(title),
          .method = std::move(method),
          .unit = "ns each",
          .row_heading = "Timers",
          .plot = plot};
}

void classic(const Table& table, const std::string& workload, double ratio_at_100k = no_target) {
  const Program cpp{our_cpp.name, {"bench/trial_ours", "classic"}};
  std::vector programs{cpp, our_libae, redis_ae};
  if (workload == "iterate") programs.push_back(raw("epoll"));
  const auto measure = [&](const std::string& row, const Words& order, double ratio) {
    compare(table, row, doing(order, programs),
            {{cpp.name, {redis_ae.name}, ratio}, {our_libae.name, {redis_ae.name}, ratio}});
  };
  for (const int size : sizes) {
    const double ratio = size == 10 ? within_a_tenth : size == 100'000 ? ratio_at_100k : no_target;
    measure(with_commas(size), {workload, std::to_string(size)}, ratio);
    if (size == 100'000 && ratio != no_target) {
      measure(with_commas(size) + " aged", {workload + "-aged", std::to_string(size)}, ratio);
    }
  }
}

void classic_calls() {
  classic(table_of("create-delete", "Creating and deleting a timer",
                   "One timer comes and goes among the waiting ones. An iteration after every 256 "
                   "is included, here and wherever timers are re-armed."),
          "create-delete");
  classic(table_of("rearm", "Re-arming by deleting and creating",
                   "A random timer is replaced by one that is due in 60 s. Redis's ae searches a "
                   "list, which is quickest while it is new and lies in order in memory. In an "
                   "aged row, each timer has taken the place of one that fired. Ours waits for a "
                   "reading of the clock and for the cache misses of one hash lookup.",
                   true),
          "rearm", 1000);
  classic(table_of("create-expire", "Creating and firing a timer",
                   "All are created with no delay, and then all fire. We return the memory of a "
                   "burst of thousands, so each of the larger rounds pays for fresh pages."),
          "create-expire");
  classic(table_of("iterate", "An empty iteration",
                   "One iteration that does not block, with one idle descriptor and no timer due. "
                   "The raw figure is `epoll_wait` alone, to which a loop with timers has to add a "
                   "reading of the clock."),
          "iterate", 1000);
}

void beside_libraries(const Table& table, const std::string& workload,
                      const std::vector<int>& counts, double ratio) {
  for (const int size : counts) {
    compare(table, with_commas(size),
            doing({workload, std::to_string(size)}, {our_cpp, libev, libevent, libuv, asio}),
            {{our_cpp.name, other_libraries, ratio}});
  }
}

void native_calls() {
  beside_libraries(
      table_of("reschedule", "Rescheduling",
               "A random timer is moved to 60 s from now, by `reschedule`, `ev_timer_again`, "
               "`event_add` with a common timeout, `uv_timer_start` or `expires_after`. These are "
               "the native calls. On any loop, a program can do better still by storing the time "
               "of its last activity and re-arming on expiry, as libev's manual advises. The "
               "iterations here do not block, so our search for the next deadline is not "
               "included; it is in the socket chain with idle timeouts.",
               true),
      "rearm", {sizes.begin(), sizes.end()}, 2);
  beside_libraries(
      table_of("reschedule-churned", "Rescheduling after churn",
               "The same, after ten times as many timers have come and gone between the live ones. "
               "Our ids then need a hash table, where the other libraries are handed a pointer."),
      "rearm-churned", {10, 1000, 100'000}, no_target);
  beside_libraries(table_of("expire", "Expiry, all at once",
                            "Deadlines are spread at random over 50 ms, and all have passed when "
                            "the loop looks. Like Redis's ae, ours fires the newest first; the "
                            "others sort by deadline."),
                   "expire", {100'000, 1'000'000}, 2);
  beside_libraries(table_of("expire-gradually", "Expiry, a few at a time",
                            "Deadlines are spread at random over 500 ms, while the loop sleeps and "
                            "wakes. The cost of waking is included."),
                   "expire-gradually", {100'000, 1'000'000}, no_target);
}

}  // namespace
}  // namespace ae::bench

int main() {
  return ae::bench::run_group([] {
    ae::bench::classic_calls();
    ae::bench::native_calls();
  });
}
