// ae-server beside Redis and Valkey: the tables of docs/server-performance.md.
#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "bench/harness.hpp"
#include "bench/server/parsing.hpp"
#include "bench/server/workloads.hpp"

namespace ae::bench {
namespace {

const std::filesystem::path packages = test::source_folder / "build/packages";
const Program ours{"ae-server", test::build_folder / "bin/ae-server"};
const Program bare{"bare epoll", test::build_folder / "bench/floor_server"};
const Program redis_7{"Redis 7.0", "redis-check-rdb"};
const Program redis_8{"Redis 8.8", packages / "redis-server-8.8.0/bin/redis-server"};
const Program valkey{"Valkey 9.1", packages / "valkey-server-9.1.0/bin/valkey-server"};
const std::vector servers{ours, redis_7, redis_8, valkey};
const Ratio over_peers{ours.name, {redis_7.name, redis_8.name, valkey.name}};

std::vector<Contestant> doing(const Measurement& measure,
                              const std::vector<Program>& programs = servers) {
  std::vector<Contestant> contestants;
  for (const Program& program : programs) {
    contestants.push_back({program.name, [=] { return measure(program); }});
  }
  return contestants;
}

void gets_and_sets() {
  const Table table{
      "server-requests", "GET and SET",
      "Keys are drawn at random from 100,000, with values of 32 bytes. The bare epoll "
      "server is the kernel's floor: it parses nothing, stores nothing and sends fixed replies.",
      "ns a request", "Requests"};
  if (!wanted(table)) return;
  const auto rows = [&](std::size_t clients, std::size_t pipeline) {
    std::vector programs = servers;
    std::vector<Ratio> ratios{over_peers};
    if (pipeline <= 64) {  // the bare server needs each read to end with a whole request
      programs.push_back(bare);
      ratios.push_back({ours.name, {bare.name}});
    }
    for (const auto& [name, command] : {std::pair{"GET", Command::get}, {"SET", Command::set}}) {
      compare(table,
              fmt::format("{}, {} clients, pipeline {}", name, fmt::group_digits(clients),
                          fmt::group_digits(pipeline)),
              doing(requests(command, clients, pipeline), programs), ratios);
    }
  };
  rows(100, 1);
  rows(4'000, 1);
  rows(100, 16);
  rows(100, 64);
  rows(100, 1'000);
}

void idle_memory() {
  const Table table{
      "server-memory", "Memory for an idle connection",
      "The growth in resident memory over 10,000 connections, without the kernel's. The "
      "peers shrink their buffers within 15 s.",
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
  record(table, "At once", at_once, {over_peers});
  record(table, "15 s later", later, {over_peers});
}

void other_work() {
  const Table table{"server-other", "Other work",
                    "ae-server sends a value of over 1 MiB without a copy. It stores one of over "
                    "64 KiB without a copy, if a plain SET brings it in several reads.",
                    "ns", "Work"};
  for (const Workload& work : other_workloads) {
    compare(table, work.name, doing(work.measure), {over_peers});
  }
}

void longest_iteration() {
  const Table table{
      "server-iteration", "The longest iteration",
      "With 1,000,000 keys, the most processor time that the loop's thread spends between two "
      "calls of `epoll_wait`, as timed by a library that is preloaded into each server. Other "
      "threads and child processes are not counted. Keys are set 100 at a time, and expire "
      "when that library moves the wall clock. The last two rows have the append-only file on, "
      "synced at each write and compacted only on request. One key is set every 10 ms during the "
      "compaction.",
      "ms", "During"};
  if (!wanted(table)) return;
  const std::vector newest{ours, redis_8, valkey};  // a sample takes each ten seconds
  std::vector<std::vector<Stalls>> found(newest.size());
  for (int round = 0; round < rounds(); ++round) {
    for (std::size_t i = 0; i < newest.size(); ++i) {
      found[i].push_back(longest_iterations(newest[i], 1'000'000));
    }
  }
  for (const auto& [row, member] : {std::pair{"Setting the keys", &Stalls::growth},
                                    {"Their expiry, all together", &Stalls::expiry},
                                    {"BGREWRITEAOF", &Stalls::compaction},
                                    {"FLUSHALL ASYNC", &Stalls::flush}}) {
    std::vector<Samples> figures;
    for (std::size_t i = 0; i < newest.size(); ++i) {
      figures.push_back({newest[i].name, {}});
      for (const Stalls& sample : found[i]) figures.back().values.push_back(sample.*member / 1e6);
    }
    record(table, row, figures, {{ours.name, {redis_8.name, valkey.name}}});
  }
}

}  // namespace
}  // namespace ae::bench

int main() {
  using namespace ae::bench;
  return run_group([] {
    gets_and_sets();
    other_work();
    longest_iteration();
    idle_memory();
    compare_parsers();
  });
}
