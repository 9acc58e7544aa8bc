// The names of files: the same calls on the operating system and on the simulated disk.
#include <gtest/gtest.h>

#include "real_pollers/real_system.hpp"
#include "sim_poller/kernel.hpp"
#include "tests/support/programs.hpp"

namespace ae::test {
namespace {

constexpr std::errc missing = std::errc::no_such_file_or_directory;

template <class S>
Descriptor<S> synced_file(S& system, const std::string& path, std::string_view bytes) {
  Descriptor file{system, system.open(path, OpenMode::append).or_throw("open")};
  system.write(file.get(), bytes).or_throw("write");
  system.sync(file.get()).or_throw("sync");
  return file;
}

template <class S>
struct Files : testing::Test {
  S system;
  TemporaryFolder folder;
  std::string first = folder.path() / "first";
  std::string second = folder.path() / "second";
};
using Systems = testing::Types<RealSystem, sim::Kernel>;
TYPED_TEST_SUITE(Files, Systems);

TYPED_TEST(Files, ADescriptorAndItsLockFollowTheFileAndNotTheName) {
  auto& system = this->system;
  const auto replaced = synced_file(system, this->first, "old");
  const auto moved = synced_file(system, this->second, "new");
  ASSERT_TRUE(system.lock(moved.get()));
  ASSERT_TRUE(system.rename(this->second, this->first));
  ASSERT_TRUE(system.write(replaced.get(), "est"));
  ASSERT_TRUE(system.write(moved.get(), "er"));

  const FileStatus named = system.path_status(this->first).or_throw("stat");
  EXPECT_EQ(named.size, 5);
  EXPECT_EQ(system.file_status(replaced.get())->size, 6);
  EXPECT_TRUE(named.is_same_file(*system.file_status(moved.get())));
  EXPECT_FALSE(named.is_same_file(*system.file_status(replaced.get())));
  EXPECT_EQ(system.path_status(this->second).error(), missing);
  EXPECT_TRUE(system.lock(replaced.get()));
  EXPECT_FALSE(system.lock(synced_file(system, this->first, "").get()));
}

TYPED_TEST(Files, AnUnlinkedFileStaysOpen) {
  auto& system = this->system;
  const auto file = synced_file(system, this->first, "old");
  ASSERT_TRUE(system.unlink(this->first));
  EXPECT_EQ(system.unlink(this->first).error(), missing);
  EXPECT_EQ(system.rename(this->first, this->second).error(), missing);
  EXPECT_EQ(system.real_path(this->first).error(), missing);
  const auto another = synced_file(system, this->first, "n");
  EXPECT_EQ(system.file_status(file.get())->size, 3);
  EXPECT_EQ(system.path_status(this->first)->size, 1);
}

// What "log" holds after "next" has been renamed to it and the power has failed.
std::string after_power_cut(bool syncs_file, bool syncs_folder, std::uint64_t unsynced_bytes) {
  sim::Kernel kernel;
  kernel.disk()["log"] = {"old", 3};
  kernel.disk()["next"] = {"new", syncs_file ? 3U : 0U};
  kernel.rename("next", "log").or_throw("rename");
  if (syncs_folder) kernel.sync_directory(".").or_throw("sync");
  for (const char* path : {"log", "next"}) kernel.lose_unsynced(path, unsynced_bytes);
  const std::string& kept = kernel.disk().at("log").bytes;
  EXPECT_EQ(kernel.disk().contains("next"), kept == "old");
  return kept;
}

TEST(PowerCut, MayUndoARenameUntilItsFolderIsSyncedAndMayKeepOneWithoutItsData) {
  EXPECT_EQ(after_power_cut(true, false, 0), "old");
  EXPECT_EQ(after_power_cut(true, false, 1), "new");
  EXPECT_EQ(after_power_cut(false, false, 1), "n");
  EXPECT_EQ(after_power_cut(true, true, 0), "new");
}

}  // namespace
}  // namespace ae::test
