// ae-server beside Redis and Valkey: the tables of docs/server-performance.md.
#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "bench/harness.hpp"
#include "bench/server/parsing.hpp"
#include "bench/server/workloads.hpp"
#include "real_pollers/pollers.hpp"

namespace ae::bench {
namespace {

const std::filesystem::path packages = test::source_folder / "build/packages";
const Program ours{"ae-server", test::build_folder / "bin/ae-server"};
const Program bare{"bare epoll", test::build_folder / "bench/floor_server"};
const std::vector<Program> servers{
    ours,
    {"Redis 7.0", "redis-check-rdb"},
    {"Redis 8.8", packages / "redis-server-8.8.0/bin/redis-server"},
    {"Valkey 9.1", packages / "valkey-server-9.1.0/bin/valkey-server"},
};

Target over_peers(double ratio) {
  Target target{ours.name, {}, ratio};
  for (const Program& peer : std::span{servers}.subspan(1)) target.against.push_back(peer.name);
  return target;
}

std::vector<Contestant> doing(const Measurement& measure,
                              const std::vector<Program>& programs = servers) {
  std::vector<Contestant> contestants;
  for (const Program& program : programs) {
    contestants.push_back({program.name, [=] { return measure(program); }});
  }
  return contestants;
}

void compare_once(const Table& table, const std::string& row,
                  const std::vector<Contestant>& contestants, const std::vector<Target>& targets) {
  if (!wanted(table)) return;
  std::vector<Samples> samples;
  for (const auto& [name, trial] : contestants) samples.push_back({name, {trial()}});
  record(table, row, samples, targets);
}

void gets_and_sets() {
  const Table table{
      "server-requests", "GET and SET",
      "Keys are drawn at random from 100,000, with values of 32 bytes. The bare epoll "
      "server is the kernel's floor: it parses nothing, stores nothing and sends fixed replies.",
      "ns a request", "Connections, pipeline"};
  if (!wanted(table)) return;
  std::vector programs = servers;
  programs.push_back(bare);
  const auto rows = [&](std::size_t connections, std::size_t pipeline, double of_peers,
                        double of_floor) {
    for (const auto& [name, command] : {std::pair{"GET", Command::get}, {"SET", Command::set}}) {
      compare(table, fmt::format("{} {}, {}", name, fmt::group_digits(connections), pipeline),
              doing(requests(command, connections, pipeline), programs),
              {over_peers(of_peers), {ours.name, {bare.name}, of_floor}});
    }
  };
  rows(100, 1, no_target, within_a_tenth);
  rows(100, 16, 2, no_target);
  rows(100, 64, 3, no_target);
  rows(4'000, 1, 1.4, no_target);
}

void idle_memory() {
  const Table table{
      "server-memory", "Memory for an idle connection",
      "The growth in resident memory over 10,000 connections, without the kernel's. The "
      "peers shrink their buffers within 15 s. One sample.",
      "bytes a connection", "After one request each"};
  if (!wanted(table)) return;
  constexpr std::size_t connections = 10'000;
  const std::vector<Exchange> script{{set_request(0), ok_reply}};
  std::deque<Subject> subjects;
  std::deque<test::Background> holders;
  std::vector<double> when_empty;
  const auto growth = [&](std::size_t i) {
    return Samples{servers[i].name, {(subjects[i].resident_bytes() - when_empty[i]) / connections}};
  };

  std::vector<Samples> at_once;
  for (const Program& program : servers) {
    Subject& subject = subjects.emplace_back(program.with({"--maxclients", "10100"}));
    Clients{subject, 1}.run(script);
    when_empty.push_back(subject.resident_bytes());
    Clients clients{subject, connections};
    clients.run(script, connections);
    at_once.push_back(growth(at_once.size()));
    // Another process inherits the sockets, since one may not be allowed those of every server.
    for (const test::Peer& peer : clients.peers()) fcntl(peer.fd(), F_SETFD, 0);
    holders.emplace_back(Words{"sleep", "600"}, "/dev/null");
  }
  std::this_thread::sleep_for(std::chrono::seconds{15});
  std::vector<Samples> later;
  while (later.size() < servers.size()) later.push_back(growth(later.size()));
  record(table, "At once", at_once, {over_peers(no_target)});
  record(table, "15 s later", later, {over_peers(4)});
}

void redis_benchmark() {
  const std::string command = "redis-benchmark -n 50000 -c 100 -d 32 -P 1 -t GET";
  const Table table{"server-redis-benchmark",
                    "redis-benchmark",
                    "`" + command +
                        "`, by the wall clock. The client is the bottleneck, so this says little "
                        "about the servers.",
                    "requests a second",
                    "",
                    Better::higher};
  const auto rate = [&](const Program& program) {
    const Subject subject{program};
    return number_from({"sh", "-c", command + " -p $0 --csv | tail -1 | cut -d'\"' -f4",
                        std::to_string(subject.port())});
  };
  compare(table, "GET", doing(rate), {over_peers(no_target)});
}

void pollers() {
  const Table table{"server-pollers", "Each poller",
                    "GETs without a pipeline, as above. Every connection is busy, which hides what "
                    "select and poll pay for idle ones.",
                    "ns a request", "Connections"};
  if (!wanted(table)) return;
  std::vector<Program> programs;
  for (const std::string_view name : poller_names<RealSystem>()) {
    programs.push_back({std::string{name}, ours.path, {"--poller", std::string{name}}});
  }
  for (const std::size_t connections : {100U, 1'000U}) {
    compare(table, fmt::to_string(fmt::group_digits(connections)),
            doing(requests(Command::get, connections, 1), programs));
  }
}

std::string name_of(const Workload& work) {
  return fmt::format(fmt::runtime(work.name), fmt::group_digits(work.size)) + ", per " + work.unit;
}

void wide_inputs() {
  const Table quick{"server-wide", "Other work",
                    "Each row is a cost for each byte, key or command.", "ns", "Work"};
  const Table slow{"server-wide-large", "Large inputs",
                   "These take a peer seconds, so there is one sample.", "ns", "Work"};
  for (const Workload& work : wide_workloads) {
    const auto contestants =
        doing([&](const Program& program) { return work.run(program, work.size); });
    const std::vector targets{over_peers(no_target)};
    work.is_slow ? compare_once(slow, name_of(work), contestants, targets)
                 : compare(quick, name_of(work), contestants, targets);
  }
}

void tenfold_inputs() {
  const Table table{
      "server-tenfold", "Ten times the size",
      "ae-server alone, on that work and on ten times as much of what its name counts. One sample. "
      "Values of 1,000 MB are past the default limit.",
      "ns", "Work"};
  for (const Workload& work : wide_workloads) {
    if (work.unit == "kB" && work.size > 1) continue;
    compare_once(table, name_of(work),
                 {{"as named", [&] { return work.run(ours, work.size); }},
                  {"tenfold", [&] { return work.run(ours, 10 * work.size); }}},
                 {{"tenfold", {"as named"}, no_target}});
  }
}

void stalls(const Table& table, std::size_t keys, int samples) {
  if (!wanted(table)) return;
  std::vector<std::vector<Stalls>> found(servers.size());
  for (int round = 0; round < samples; ++round) {
    for (std::size_t i = 0; i < servers.size(); ++i) {
      found[i].push_back(longest_iterations(servers[i], keys));
    }
  }
  for (const auto& [row, member] : {std::pair{"The keys are set", &Stalls::growth},
                                    {"All expire together", &Stalls::expiry},
                                    {"BGREWRITEAOF", &Stalls::compaction},
                                    {"FLUSHALL ASYNC", &Stalls::flush}}) {
    std::vector<Samples> figures;
    for (std::size_t i = 0; i < servers.size(); ++i) {
      figures.push_back({servers[i].name, {}});
      for (const Stalls& sample : found[i]) figures.back().values.push_back(sample.*member / 1e6);
    }
    record(table, row, figures, {over_peers(no_target)});
  }
}

void longest_iteration() {
  stalls(
      {"server-iteration-1m", "The longest iteration",
       "With 1,000,000 keys, the most processor time that the loop's thread spends between two "
       "calls of `epoll_wait`, as timed by a library that is preloaded into each server. Other "
       "threads and child processes are not counted. Keys are set 100 at a time, and expire "
       "when that library moves the wall clock. The last two rows have the append-only file on, "
       "synced at each write and compacted only on request. One key is set every 10 ms during the "
       "compaction.",
       "ms", "While"},
      1'000'000, rounds());
  stalls({"server-iteration-10m", "The longest iteration, at ten times the size",
          "The same with 10,000,000 keys. One sample.", "ms", "While"},
         10'000'000, 1);
}

}  // namespace
}  // namespace ae::bench

int main() {
  using namespace ae::bench;
  return run_group([] {
    compare_parsers();
    gets_and_sets();
    idle_memory();
    redis_benchmark();
    pollers();
    wide_inputs();
    tenfold_inputs();
    longest_iteration();
  });
}
