// The input is tried twice: as an append-only file, which may be damaged in any way, and as a
// client's requests, whose journal must load whole and wherever a crash might have cut it, and
// must not load as something else once a byte of it is changed. A compaction that is made
// while those requests run must load whole too.
#include "resp/server/append_only_file.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "conformance/resp/model.hpp"
#include "fuzz/harness.hpp"
#include "fuzz/requests.hpp"
#include "resp/store/replay.hpp"
#include "sim_poller/choices.hpp"
#include "sim_poller/runner/simulation.hpp"

namespace ae::fuzz {
namespace {

using conformance::ModelStore;
using sim::Choices;
using Names = std::set<std::string>;

const std::string path = "appendonly.aof";

// Every key is one of these.
Names words_in(std::string_view bytes) {
  Names names;
  visit_requests(bytes, {}, [&](resp::Request words) {
    for (const std::string_view word : words) names.emplace(word);
  });
  return names;
}

// By lookup and not by `dump_of`, which walks the keys as a compaction does and would skip the
// same.
std::string contents_of(const resp::Store& store, const Names& names) {
  std::string text;
  for (const resp::Database& database : store.databases) {
    text += std::to_string(database.size()) + " keys\n";
    if (database.size() == 0) continue;
    for (const std::string& name : names) {
      const resp::Entry* entry = database.find(store.key(name));
      if (entry == nullptr) continue;
      text.append(name).append(" = ").append(entry->value());
      if (const auto at = entry->expiry())
        text += " until " + std::to_string(at->time_since_epoch().count());
      text += '\n';
    }
  }
  return text;
}

struct Loaded {
  std::uint64_t whole_bytes;
  std::string contents;

  bool operator==(const Loaded&) const = default;
};

// Nothing if the file is refused.
std::optional<Loaded> load_in_pieces(std::string_view file, const Names& names, Choices& choose) {
  ModelStore store;
  resp::Replay replay{store};
  try {
    const auto longest = choose.among<std::size_t>({1, 8, 300}) + file.size() / 256;
    while (!file.empty()) {
      const std::string_view piece = file.substr(0, 1 + choose.below(longest));
      replay.feed(piece);
      file.remove_prefix(piece.size());
    }
    const std::uint64_t whole = replay.finish();
    return Loaded{whole, contents_of(store, names)};
  } catch (const resp::DamagedFile&) {
    return std::nullopt;
  } catch (const resp::ForeignFile&) {
    return std::nullopt;
  }
}

std::string read_back(Environment& disk, const std::string& name = path) {
  const Descriptor file{disk, disk.open(name, OpenMode::read).or_throw("open")};
  std::string bytes;
  std::array<char, 4096> block;
  while (const auto count = disk.read(file.get(), block).or_throw("read")) {
    bytes.append(block.data(), count);
  }
  return bytes;
}

void check_as_a_file(std::string_view bytes, Environment& disk, Choices& choose) {
  if (const Descriptor file{disk, disk.open(path, OpenMode::append).or_throw("open")};
      !bytes.empty()) {
    disk.write(file.get(), bytes).or_throw("write");
  }
  Names names = words_in(bytes);
  names.insert("later");
  const std::optional<Loaded> in_pieces = load_in_pieces(bytes, names, choose);

  ModelStore store;
  std::optional<resp::AppendOnlyFile> file;
  try {
    file.emplace(disk, path, store);
  } catch (const std::runtime_error&) {
    require(!in_pieces, "a file is refused whole, and accepted in pieces");
    return require_same(bytes, read_back(disk), "a file that is refused has been changed");
  }
  const Loaded whole{bytes.size() - file->torn_bytes(), contents_of(store, names)};
  require(in_pieces == whole, "a file loads differently in pieces");
  require_same(whole.whole_bytes == 0 ? resp::file_header : bytes.substr(0, whole.whole_bytes),
               read_back(disk), "more has changed than the torn tail");
  if (file->torn_bytes() > 0) {
    require_same(bytes.substr(whole.whole_bytes), read_back(disk, file->torn_path()),
                 "the torn tail has not been kept");
  }

  conformance::model_answer("APPEND later x\r\n", store);
  file->commit();
  const std::string grown = read_back(disk);
  require(load_in_pieces(grown, names, choose) == Loaded{grown.size(), contents_of(store, names)},
          "a write after a repair does not survive the next start");
}

void require_damage_is_noticed(std::string journal, const Loaded& sound, const Names& names,
                               Choices& choose) {
  // Damage to the last checksum looks like a torn tail, and costs no command.
  char& byte = journal[choose.below(journal.rfind(resp::Checksum::marker))];
  byte = static_cast<char>(choose.one_in(2) ? '0' + choose.below(10) : choose.below(256));
  const std::optional<Loaded> damaged = load_in_pieces(journal, names, choose);
  if (!damaged) return;
  require_same(sound.contents, damaged->contents, "a damaged journal loads as other data");
}

void require_a_torn_tail_is_cut(std::string journal, const Names& names, Choices& choose) {
  // A value that holds a checksum can make a torn tail look like damage.
  const auto could_pass_for_an_end = [](const std::string& word) { return word.contains("#sum "); };
  if (std::ranges::any_of(names, could_pass_for_an_end)) return;
  journal.resize(choose.below(journal.size()));
  journal.append(choose.among<std::size_t>({0, 0, 1, 5000}), '\0');
  const std::optional<Loaded> torn = load_in_pieces(journal, names, choose);
  require(torn.has_value(), "a journal that a crash has cut is refused");
  require(load_in_pieces(journal.substr(0, torn->whole_bytes), names, choose) == torn,
          "a torn tail has had an effect");
}

// A compaction starts before one of the requests, and takes a slice now and then.
void check_compaction(std::string_view bytes, const Names& names, Choices& choose) {
  ModelStore store;
  store.limits.output_bytes = 10 * longest_expansion;
  resp::Connection connection{/*id=*/1};
  resp::Batch batch;
  const auto say = [&](std::size_t count) {
    connection.receive(bytes.substr(0, count), store, batch);
    bytes.remove_prefix(std::min(count, bytes.size()));
  };
  say(choose.below(bytes.size() + 1));
  store.snapshot = std::make_unique<resp::Snapshot>();
  do {
    say(choose.below(bytes.size() + 1));
    store.snapshot->copy_some(store.databases, 1);
  } while (!store.snapshot->is_complete());
  const std::string_view file = store.snapshot->journal().unwritten().view();
  require(load_in_pieces(file, names, choose) == Loaded{file.size(), contents_of(store, names)},
          "a compacted file does not rebuild the store");
}

void check_as_requests(std::string_view bytes, Choices& choose) {
  ModelStore store;
  store.journal.enable();
  store.limits.output_bytes = 10 * longest_expansion;
  conformance::model_answer(bytes, store);
  store.now += std::chrono::seconds{choose.below(20)};
  store.expire_some(choose.below(4));
  if (store.journal.unwritten().empty()) return;
  store.journal.write_checksum();

  const Names names = words_in(bytes);
  std::string journal{resp::file_header};
  journal += store.journal.unwritten().view();
  const Loaded sound{journal.size(), contents_of(store, names)};
  require(load_in_pieces(journal, names, choose) == sound,
          "the journal does not rebuild the store");
  require_damage_is_noticed(journal, sound, names, choose);
  require_a_torn_tail_is_cut(journal, names, choose);
  check_compaction(bytes, names, choose);
}

}  // namespace

void test_one(std::string_view input) {
  const std::string bytes = expanded(input, longest_expansion);
  Choices choose{seed_from(input)};
  check_as_requests(bytes, choose);

  const auto test = [&](sim::Simulation& sim) {
    sim.start_with({}, [&](Environment& disk) {
      check_as_a_file(bytes, disk, choose);
      return std::make_shared<std::monostate>();
    });
    sim.run();
  };
  const auto outcome = sim::Simulation::once(test, sim::Injector::from_schedule({}));
  if (outcome.failure) fail(outcome.failure->message);
}

}  // namespace ae::fuzz
