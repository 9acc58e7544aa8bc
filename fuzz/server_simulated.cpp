// The server and up to four clients on the simulated kernel, under every fault that it has. Beside
// the oracles of conversations.hpp, the runner fails a run that spins, blocks or leaks.
#include "fuzz/conversations.hpp"
#include "fuzz/simulated.hpp"

namespace ae::fuzz {
namespace {

using namespace std::chrono_literals;
using sim::Choices;

constexpr std::string_view turned_away = "-ERR max number of clients reached\r\n";

// Whether the server may now drop a client, depending on timing.
bool maybe_tighten(resp::ServerOptions& options, Choices& choose) {
  switch (choose.below(12)) {
    case 0: options.max_clients = 1; return true;
    case 1: options.idle_timeout = 1s; return true;
    case 2: options.limits.output_bytes = 100; return true;
    case 3:
      options.limits.pause_above = 0;
      return options.limits.input.request_bytes == few_request_bytes;
    case 4: options.limits.total_bytes = 200; return true;
    default: return false;
  }
}

void script(sim::Simulation& sim, const Conversation& talk, bool may_be_cut, bool may_idle,
            Choices& choose) {
  const auto longest_sleep = may_idle || talk.follows_the_clock() ? 3000ms : 150ms;
  sim::Client& client = sim.client().connect(port);
  const std::size_t pause_at = choose.below(talk.bytes().size() + 1);
  for (const std::string& part :
       {talk.bytes().substr(0, pause_at), talk.bytes().substr(pause_at)}) {
    if (!part.empty()) choose.one_in(3) ? client.send_without_reading(part) : client.send(part);
    client.sleep(choose.among({0ms, 0ms, 0ms, 1ms, 150ms, longest_sleep}));
  }

  // The end of input could jog a server that has stalled, so most clients wait for replies first.
  if (!may_be_cut && !choose.one_in(4)) {
    client.receive([owed = talk.replies_owed(), counter = ReplyCounter{}](auto bytes) mutable {
      return counter.count_in(bytes) >= owed ? std::optional{bytes.size()} : std::nullopt;
    });
  }
  if (!talk.is_ended()) client.shut_down();

  const auto judge = [&sim, &talk, may_be_cut](sim::Client& self) {
    if (may_be_cut && turned_away.starts_with(self.received())) return;
    const auto fault = talk.fault_in(self.received(), may_be_cut || self.lost());
    sim.check(!fault, self.name() + ": " + fault.value_or(""));
  };
  client.receive_to_end().then(judge).on_lost(judge);
}

void simulate(sim::Simulation& sim, const Meeting& meeting) {
  Choices choose{~meeting.seed};
  resp::ServerOptions options = meeting.options;
  if (choose.one_in(3)) options.append_only_file = "appendonly.aof";
  const bool is_tight = maybe_tighten(options, choose);

  start_server(sim, options);
  // Idling is thirty of the server's ticks, so it is rarer where nothing is meant to time out.
  const bool may_idle = options.idle_timeout > 0s || meeting.seed % 4 == 0;
  for (const Conversation& talk : meeting.clients) {
    script(sim, talk, is_tight || talk.is_dropped(), may_idle, choose);
  }
  sim.run();
}

}  // namespace

void test_one(std::string_view input) {
  const std::optional<Meeting> meeting = meeting_from(input);
  if (!meeting) return;
  const sim::Test test = [&](sim::Simulation& sim) { simulate(sim, *meeting); };
  const auto faults = sim::Injector::from_seed(meeting->seed, sim::Fault::all);
  if (sim::Simulation::once(test, faults).failure) {
    fail_with_timeline(test, meeting->seed, sim::Fault::all);
  }
}

}  // namespace ae::fuzz
