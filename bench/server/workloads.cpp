#include "bench/server/workloads.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <memory>
#include <random>
#include <stdexcept>
#include <thread>

#include "bench/server/iteration_probe.hpp"
#include "conformance/resp/streams.hpp"

namespace ae::bench {
namespace {

using namespace std::chrono_literals;
using conformance::as_multibulk;
using Script = std::vector<Exchange>;

constexpr std::size_t usual_keys = 100'000;
constexpr std::size_t megabyte = 1'000'000;

// The exchanges that `make` returns for 0, 1, 2 and so on, joined into pipelines.
Script pipelines(std::size_t count, std::size_t depth, auto make) {
  Script script((count + depth - 1) / depth);
  for (std::size_t n = 0; n < count; ++n) {
    const Exchange next = make(n);
    script[n / depth].request += next.request;
    script[n / depth].reply += next.reply;
  }
  return script;
}

Script filling(std::size_t keys) {
  return pipelines(keys, 100, [](std::size_t key) { return Exchange{set_request(key), ok_reply}; });
}

// The script comes in parts, since all of it may take a gigabyte.
void for_each_expiring_part(std::size_t keys, std::size_t milliseconds, auto send) {
  const std::string lifetime = std::to_string(milliseconds);
  for (std::size_t first = 0; first < keys; first += usual_keys) {
    send(pipelines(usual_keys, 100, [&](std::size_t n) {
      return Exchange{as_multibulk({"SET", key_name(first + n), usual_value, "PX", lifetime}),
                      ok_reply};
    }));
  }
}

double each(double nanoseconds, std::size_t units) {
  return nanoseconds / static_cast<double>(units);
}

// The script once, on a fresh server, after `preparation`.
double cost_of(const Program& program, const Script& preparation, const Script& script,
               std::size_t exchanges, std::size_t connections = 1) {
  Subject subject{program};
  Clients clients{subject, connections};
  clients.run(preparation);
  return subject.nanoseconds_for([&] { clients.run(script, exchanges); });
}

std::string receive_line(const test::Peer& peer) {
  std::string line;
  for (std::string byte; (byte = peer.receive(1)) != "\n" && !byte.empty();) line += byte;
  return line;
}

bool is_empty(const Clients& clients) {
  const test::Peer& peer = clients.peers().front();
  peer.send("DBSIZE\r\n");
  return receive_line(peer) == ":0\r";
}

// ---- The other workloads ------------------------------------------------------------------------

Measurement with_size(double (*workload)(const Program&, std::size_t), std::size_t size) {
  return [=](const Program& program) { return workload(program, size); };
}

double large_values(const Program& program, Command command, std::size_t megabytes) {
  const std::string value(megabytes * megabyte, 'v');
  const Script set{{as_multibulk({"SET", "k", value}), ok_reply}};
  const Script get{{as_multibulk({"GET", "k"}), as_multibulk({value}).substr(4)}};
  const std::size_t times = (99 + megabytes) / megabytes;
  return each(cost_of(program, set, command == Command::get ? get : set, times),
              times * value.size() / 1000);
}

double set_large(const Program& program, std::size_t size) {
  return large_values(program, Command::set, size);
}
double get_large(const Program& program, std::size_t size) {
  return large_values(program, Command::get, size);
}

double mset(const Program& program, std::size_t keys) {
  Words words{"MSET"};
  for (std::size_t key = 0; key < keys; ++key)
    words.insert(words.end(), {key_name(key), usual_value});
  const Script script{{as_multibulk(words), ok_reply}};
  const std::size_t times = 200'000 / keys;
  return each(cost_of(program, script, script, times), times * keys);
}

// Going round many connections, so that each byte is usually read alone.
double byte_at_a_time(const Program& program, std::size_t value_size) {
  constexpr std::size_t connections = 100;
  const std::string request = as_multibulk({"SET", "k", std::string(value_size, 'v')});
  const Script script = pipelines(request.size() * connections, 1, [&](std::size_t turn) {
    const std::size_t at = turn / connections;
    return Exchange{{request[at]}, at + 1 == request.size() ? ok_reply : ""};
  });
  return each(cost_of(program, {}, script, script.size(), connections), script.size());
}

double appends(const Program& program, std::size_t count) {
  const Script script = pipelines(count, 64, [](std::size_t n) {
    const std::size_t length = (n + 1) * usual_value.size();
    return Exchange{as_multibulk({"APPEND", "k", usual_value}),
                    ":" + std::to_string(length) + "\r\n"};
  });
  return each(cost_of(program, {}, script, script.size()), count);
}

double transactions(const Program& program, std::size_t commands) {
  const Exchange body = filling(1).front();
  const Script script{{"MULTI\r\n" + test::repeated(body.request, commands) + "EXEC\r\n",
                       ok_reply + test::repeated("+QUEUED\r\n", commands) + "*" +
                           std::to_string(commands) + "\r\n" +
                           test::repeated(body.reply, commands)}};
  const std::size_t times = 100'000 / commands;
  return each(cost_of(program, {}, script, times, 10), times * commands);
}

double churn(const Program& program, std::size_t connections) {
  constexpr std::size_t at_once = 50;
  const Script ping{{"PING\r\n", "+PONG\r\n"}};
  Subject subject{program};
  return each(subject.nanoseconds_for([&] {
    for (std::size_t done = 0; done < connections; done += at_once)
      Clients{subject, at_once}.run(ping, at_once);
  }),
              connections);
}

double durable_sets(const Program& program, std::size_t count) {
  const Script script = filling(count);
  return each(cost_of(program.with({"--appendonly", "yes", "--appendfsync", "always"}), {}, script,
                      script.size(), 100),
              count);
}

void write_sets(const test::TemporaryFolder& folder, std::size_t keys) {
  std::ofstream file{folder.path() / "appendonly.aof", std::ios::binary};
  for (std::size_t key = 0; key < keys; ++key) file << set_request(key);
}

double replay(const Program& program, std::size_t commands) {
  const test::TemporaryFolder folder;
  write_sets(folder, commands);
  Subject subject{program.with({"--appendonly", "yes", "--dir", folder.path()})};
  const double used = subject.cpu_nanoseconds();
  Clients{subject, 1}.run({{get_request(commands - 1), value_reply}});
  return each(used, commands);
}

// ---- The longest iteration ----------------------------------------------------------------------

void grow_and_expire(const Program& program, std::size_t keys, Stalls& stalls) {
  constexpr std::chrono::milliseconds lifetime = 24h;
  IterationProbe probe;
  const Subject subject{probe.in(program)};
  Clients clients{subject, 1};
  stalls.growth = probe.longest_during([&] {
    for_each_expiring_part(keys, lifetime.count(), [&](const Script& part) { clients.run(part); });
  });
  stalls.expiry = probe.longest_during([&] {
    probe.advance_wall_clock(2 * lifetime);
    while (!is_empty(clients)) std::this_thread::sleep_for(20ms);
    std::this_thread::sleep_for(1s);
  });
}

bool is_compacting(const Clients& clients) {
  const test::Peer& peer = clients.peers().front();
  peer.send("INFO persistence\r\n");
  const std::string info = peer.receive(std::stoul(receive_line(peer).substr(1)) + 2);
  if (!info.contains("aof_last_bgrewrite_status:ok")) {
    throw std::runtime_error("a compaction has failed");
  }
  return info.contains("aof_rewrite_in_progress:1");
}

void compact_and_flush(const Program& program, std::size_t keys, Stalls& stalls) {
  const test::TemporaryFolder folder;
  write_sets(folder, keys);
  IterationProbe probe;
  Subject subject{probe.in(program.with({"--appendonly", "yes", "--appendfsync", "always", "--dir",
                                         folder.path(), "--auto-aof-rewrite-percentage", "0"}))};
  const auto wait_until_quiet = [&] {
    constexpr double a_hundredth = 2.5e6;
    while (subject.nanoseconds_for([] { std::this_thread::sleep_for(250ms); }) > a_hundredth) {
    }
  };
  Clients clients{subject, 1};
  clients.run(filling(1));  // the first sync is of the whole file
  wait_until_quiet();
  stalls.compaction = probe.longest_during([&] {
    clients.run({{"BGREWRITEAOF\r\n", "+Background append only file rewriting started\r\n"}});
    for (; is_compacting(clients); std::this_thread::sleep_for(10ms)) clients.run(filling(1));
    wait_until_quiet();
  });
  stalls.flush = probe.longest_during([&] {
    clients.run({{"FLUSHALL ASYNC\r\n", ok_reply}});
    wait_until_quiet();
  });
}

}  // namespace

const std::vector<Workload> other_workloads{
    {"SET of 1 MB, per kB", with_size(set_large, 1)},
    {"GET of 1 MB, per kB", with_size(get_large, 1)},
    {"SET of 10 MB, per kB", with_size(set_large, 10)},
    {"GET of 10 MB, per kB", with_size(get_large, 10)},
    {"MSET of 10,000 keys, per key", with_size(mset, 10'000)},
    {"SET of 100 B, a byte at a time, per byte", with_size(byte_at_a_time, 100)},
    {"100,000 APPENDs to one key, per APPEND", with_size(appends, 100'000)},
    {"Transactions of 100 SETs, per SET", with_size(transactions, 100)},
    {"2,000 clients that PING and leave, per client", with_size(churn, 2'000)},
    {"100,000 new keys, synced to the file, per key", with_size(durable_sets, 100'000)},
    {"Replaying 1,000,000 SETs, per SET", with_size(replay, 1'000'000)},
};

Measurement requests(Command command, std::size_t connections, std::size_t pipeline) {
  static const Script fill = filling(usual_keys);
  const std::size_t exchanges = 1'500'000 / (30 + 2 * pipeline);  // a sixth of a second for a peer
  const auto script = std::make_shared<Script>(
      pipelines(exchanges * pipeline, pipeline, [&, random = std::mt19937{}](std::size_t) mutable {
        const std::size_t key = random() % usual_keys;
        return command == Command::get ? Exchange{get_request(key), value_reply}
                                       : Exchange{set_request(key), ok_reply};
      }));
  return [=](const Program& program) {
    Subject subject{program};
    Clients clients{subject, connections};
    Clients{subject, 4}.run(fill);
    clients.run(*script, std::max(connections, exchanges / 10));
    return each(subject.nanoseconds_for([&] { clients.run(*script); }), exchanges * pipeline);
  };
}

Stalls longest_iterations(const Program& program, std::size_t keys) {
  Stalls stalls;
  grow_and_expire(program, keys, stalls);
  compact_and_flush(program, keys, stalls);
  return stalls;
}

}  // namespace ae::bench
