// The table of keys as it grows and shrinks, and snapshots of it, with no I/O.
#include <gtest/gtest.h>

#include <set>
#include <vector>

#include "resp/server/reclaimer.hpp"
#include "tests/resp/harness.hpp"

namespace ae::resp {
namespace {

TEST(Database, AgreesWithAMapThroughSplitsAndFlushes) {
  Store store{1};
  Database& database = store.databases[0];
  sim::Choices choose{1};
  Dump model;
  for (int round = 0; round < 2; ++round) {
    for (int step = 0; step < 30'000; ++step) {
      const std::string name = std::to_string(choose.below(20'000));
      const Key key = store.key(name);
      ASSERT_EQ(database.find(key) != nullptr, model.contains("0 " + name));
      if (database.find(key) == nullptr || choose.one_in(2)) {
        const Expiry expiry = choose.one_in(2) ? UnixTime{std::chrono::seconds{step}} : Expiry{};
        const auto& value = model["0 " + name] = {std::string(choose.below(50), 'v'), expiry};
        database.assign(key, value.first, expiry);
      } else if (choose.one_in(2)) {
        database.append(key, "more");
        model["0 " + name].first += "more";
      } else {
        database.erase(key);
        model.erase("0 " + name);
      }
      if (step % 10 == 0) database.free_flushed_keys(1);
    }
    ASSERT_TRUE(dump_of(store) == model);
    std::size_t bytes = 0;
    for (const auto& [name, value] : model) bytes += name.size() - 2 + value.first.size();
    EXPECT_EQ(database.size(), model.size());
    EXPECT_EQ(database.string_bytes(), bytes);
    database.flush();
    model.clear();
  }
  while (store.free_flushed_keys(10'000)) {
  }
  EXPECT_EQ(database.memory(), 0);
}

TEST(Database, FindsWhatItPrefetchedThoughKeysComeAndGoMeanwhile) {
  Store store{1};
  Database& database = store.databases[0];
  std::vector<std::string> names;
  while (names.size() < 100) names.push_back(std::to_string(names.size()));
  std::vector<Key> keys;
  for (const std::string& name : names) keys.push_back(store.key(name));
  const auto holds_its_name = [&](const Key& key) {
    const Entry* entry = database.find(key);
    return entry != nullptr && entry->value() == key.name;
  };

  for (std::size_t added = 0; added < keys.size(); ++added) {
    database.prefetch(keys);
    database.assign(keys[added], names[added], {});  // which now and then moves every slot
    for (std::size_t i = 0; i < keys.size(); ++i) ASSERT_EQ(holds_its_name(keys[i]), i <= added);
  }
  for (std::size_t erased = 0; erased < keys.size(); ++erased) {
    database.prefetch(keys);
    database.erase(keys[erased]);
    for (std::size_t i = 0; i < keys.size(); ++i) ASSERT_EQ(holds_its_name(keys[i]), i > erased);
  }
}

TEST(Database, AVisitMeetsEachKeyOnceWhileTheTableGrows) {
  Store store{2};
  Database& database = store.databases[0];
  int added = 0;
  const auto add = [&](int count) {
    for (; count > 0; --count) database.assign(store.key(std::to_string(added++)), "", {});
  };
  add(3'000);
  std::multiset<int> met;
  for (Position next = 0; next < end_position; add(500)) {
    next = database.visit_some(next, [&](const Entry& entry) {
      met.insert(std::stoi(std::string{entry.name()}));
      return met.size() % 300 != 0;
    });
  }
  EXPECT_GT(added, 10'000);
  for (int key = 0; key < 3'000; ++key) ASSERT_EQ(met.count(key), 1) << key;
}

TEST(Reclaimer, TheLastKeysOfAFlushGoInSmallerSlices) {
  Store store{3};
  Reclaimer reclaimer{store, /*manages_heap=*/false};
  for (int key = 0; key < 20'000; ++key) {
    store.databases[0].assign(store.key(std::to_string(key)), "", {});
  }
  reclaimer.reclaim_some();
  store.databases[0].flush();
  const std::size_t all = store.memory();
  for (std::size_t left = all; reclaimer.reclaim_some(); left = store.memory()) {
    const std::size_t freed = left - store.memory();
    ASSERT_TRUE(left > all / 50 ? freed > 8'000 : left > all / 100 || freed < 1'000) << left;
  }
  EXPECT_EQ(store.memory(), 0);
}

TEST(Snapshot, RebuildsTheStoreThoughCommandsRunBetweenItsSlices) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    sim::Choices choices{seed};
    Harness first;
    // If these are not copied before they change, APPEND and INCR make something else of them.
    first.say("MSET a 1 b 2 n 3 A 4\nSELECT 1\nMSET a 5 b 6 n 7\nSELECT 0\n");
    first.store.snapshot = std::make_unique<Snapshot>();
    Snapshot& snapshot = *first.store.snapshot;
    if (seed % 2 == 0) first.say("APPEND n 0\nAPPEND n 5\nINCR n\n");
    for (const std::string& request : conformance::generate_stream(choices)) {
      first.say(request);
      first.store.now += std::chrono::days{choices.among({0, 0, 1, 100})};
      if (choices.one_in(4)) first.store.expire_some(1);
      if (choices.one_in(2)) snapshot.copy_some(first.store.databases, 1);
    }
    while (!snapshot.is_complete()) snapshot.copy_some(first.store.databases, 1);
    Harness second;
    const std::string_view file = snapshot.journal().unwritten().view();
    ASSERT_EQ(second.load(file), file.size()) << seed;
    ASSERT_EQ(dump_of(second.store), dump_of(first.store)) << seed;
  }
}

}  // namespace
}  // namespace ae::resp
