// The life of a server's data on the simulated disk, through compactions, power cuts, disk errors
// and meddling with its file. It must always be what the acknowledged requests have made it.
//
// The input is `seed|part|part...`. A part is one connection's bytes, or an event, which goes by
// its first letter: !crash, !keys, !overwrite, !remove or !sleep.
#include <ranges>
#include <span>
#include <vector>

#include "fuzz/conversations.hpp"
#include "fuzz/simulated.hpp"
#include "resp/store/replay.hpp"

namespace ae::fuzz {
namespace {

using namespace std::chrono_literals;
using conformance::dump_of;
using conformance::ModelStore;
using sim::Fault;

const std::string path = "appendonly.aof";

// Enough for a few values so long that the server keeps them where it received them.
constexpr std::size_t allowance = 4 * resp::longest_line;
constexpr std::size_t most_output = 2 * allowance;
constexpr std::size_t most_parts = 16;
constexpr std::size_t most_requests = 50;  // in a part

// Under the others, a client that has been cut off may still have requests on their way.
constexpr Fault faults = Fault::short_read | Fault::interrupt | Fault::disk_error | Fault::crash;

// More than one shard of a table holds.
std::string many_keys() {
  std::string request = "MSET";
  for (int key = 0; key < 3'600; ++key) request.append(" ").append(std::to_string(key) + " v");
  return request + "\n";
}

// The model has no clock.
bool can_be_modelled(std::string_view bytes) {
  std::size_t requests = 0;
  bool follows_the_clock = false;
  visit_requests(bytes, {}, [&](resp::Request words) {
    ++requests;
    follows_the_clock |= may_set_a_deadline(words);
  });
  return requests <= most_requests && !follows_the_clock;
}

resp::ServerOptions options_for(std::uint64_t seed) {
  sim::Choices choose{~seed};
  resp::ServerOptions options{.append_only_file = path, .hash_seed = seed};
  options.compaction.min_bytes = 1024;  // the least that its option takes
  options.compaction.slice_bytes = choose.among<std::size_t>({1, 200, 20'000});
  options.limits.output_bytes = most_output;
  if (choose.one_in(2)) options.limits.share_above = 0;
  return options;
}

class Life {
 public:
  Life(sim::Simulation& sim, std::uint64_t seed)
      : sim_(sim), server_(start_server(sim, options_for(seed))) {
    model_.limits.output_bytes = most_output;
  }

  void take(std::string_view part) {
    if (part.starts_with("!c")) return cut_the_power();
    if (part.starts_with("!k")) return converse(many_keys());
    if (part.starts_with("!r")) return remove_the_file();
    if (part.starts_with("!s")) return sim_.run_for(200ms);
    if (can_be_modelled(part)) converse(part);
  }

  void end() {
    sim_.stop_faults();
    sim_.run_for(1ms);
    cut_the_power();
    sim_.run();
  }

  // The server must save the data and exit, which the runner takes for a failure of its own.
  void overwrite_the_file() {
    sim_.stop_faults();
    wait_for_the_server();
    sim_.run_for(1us);  // which throws if the run has failed already
    auto& disk = sim_.kernel().disk();
    const std::string backup = "#a backup\r\n";
    disk.at(path).bytes = backup;
    try {
      sim_.run_for(1s);
    } catch (const sim::Abandoned&) {
      require_same(backup, disk.at(path).bytes, "what was copied over the file has been changed");
      require(disk.contains(path + ".rescued-1"), "the data has not been saved beside the file");
      ModelStore rescued;
      resp::Replay replay{rescued};
      const std::string& file = disk.at(path + ".rescued-1").bytes;
      replay.feed(file);
      require(replay.finish() == file.size() && dump_of(rescued) == dump_of(model_),
              "the rescued file lacks some of the data");
      return;
    }
    fail("the server goes on with a file that is no longer its own");
  }

 private:
  void wait_for_the_server() {
    while (!server_.is_up()) sim_.run_for(10ms);
  }

  conformance::Dump data() {
    wait_for_the_server();
    return dump_of(server_.program<resp::Server>()->store());
  }

  // A request that has no reply may have been run or not, but only after all those before it.
  void converse(std::string_view bytes) {
    sim::Client& client = sim_.client().connect(port);
    client.send(std::string{bytes}).shut_down().receive_to_end();
    sim_.run_clients();
    const std::size_t acknowledged = ReplyCounter{}.count_in(client.received());
    const conformance::Dump kept = data();

    resp::Connection connection{/*id=*/1};
    resp::Batch batch;
    std::size_t answered = 0;
    while (answered < acknowledged || kept != dump_of(model_)) {
      if (!sim_.check(!bytes.empty(), "the data is what the requests have made it")) return;
      while (!bytes.empty() && connection.output().size() == 0) {
        const std::size_t line = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
        connection.receive(bytes.substr(0, line), model_, batch);
        bytes.remove_prefix(line);
      }
      answered += ReplyCounter{}.count_in(connection.output().take_all());
    }
  }

  void cut_the_power() {
    wait_for_the_server();
    server_.crash();
    sim_.check(data() == dump_of(model_), "a power cut loses nothing");
  }

  // Nothing can save the data from a fault that strikes before the file has been written again.
  void remove_the_file() {
    sim_.stop_faults();
    wait_for_the_server();
    sim_.kernel().unlink(path).or_throw("unlink");
    sim_.run_for(1s);
  }

  sim::Simulation& sim_;
  sim::Process& server_;
  ModelStore model_;
};

}  // namespace

void test_one(std::string_view input) {
  const std::string text = expanded(input, allowance);
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, '|')) parts.emplace_back(part);
  if (parts.empty() || parts.size() > most_parts) return;
  const std::uint64_t seed = seed_from(parts.front());

  bool has_rightly_exited = false;
  const sim::Test test = [&](sim::Simulation& sim) {
    Life life{sim, seed};
    for (const std::string_view part : std::span{parts}.subspan(1)) {
      if (part.starts_with("!o")) {
        life.overwrite_the_file();
        has_rightly_exited = true;
        return;
      }
      life.take(part);
    }
    life.end();
  };
  const auto outcome = sim::Simulation::once(test, sim::Injector::from_seed(seed, faults));
  if (outcome.failure && !has_rightly_exited) fail_with_timeline(test, seed, faults);
}

}  // namespace ae::fuzz
