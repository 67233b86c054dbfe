#include "platform/cuda/compile/kernel_cache.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <future>
#include <iterator>

namespace pipeline_runtime::cuda {
namespace {

namespace fs = std::filesystem;

constexpr uid_t kNobody = 65534;

class Cache : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder_); }

  [[nodiscard]] fs::path only_entry() const { return *fs::directory_iterator(folder_); }
  [[nodiscard]] auto file_count() const { return std::distance(fs::directory_iterator(folder_), {}); }

  std::string folder_ = testing::TempDir() + "kernel-cache-XXXXXX";
};

TEST_F(Cache, FindsWhatAnotherKeptUnderTheSameKey) {
  const std::string cubin("a\0b\r\n", 5);
  ASSERT_TRUE(KernelCache(folder_ + "/new/folder").keep("key", cubin));
  const KernelCache cache(folder_ + "/new/folder");
  EXPECT_EQ(cache.find("key"), cubin);
  EXPECT_EQ(cache.find("ke"), std::nullopt);
}

TEST_F(Cache, AnEntryDamagedOrCutOffAnywhereIsAMiss) {
  const KernelCache cache(folder_);
  ASSERT_TRUE(cache.keep("key", "cubin"));
  const fs::path path = only_entry();
  std::ifstream file(path, std::ios::binary);
  const std::string entry(std::istreambuf_iterator<char>(file), {});
  for (std::size_t at = 0; at < entry.size(); ++at) {
    std::string flipped = entry;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, entry.substr(0, at)}) {
      std::ofstream(path, std::ios::binary) << damaged;
      EXPECT_EQ(cache.find("key"), std::nullopt) << damaged;
    }
  }
  ASSERT_TRUE(cache.keep("key", "cubin"));
  EXPECT_EQ(cache.find("key"), "cubin");
}

TEST_F(Cache, AFolderThatCannotBeMadeIsAMiss) {
  std::ofstream(folder_ + "/file") << "in the way";
  const KernelCache cache(folder_ + "/file/cache");
  EXPECT_FALSE(cache.keep("key", "cubin"));
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(Cache, APipeOrAFolderInPlaceOfAnEntryIsAMiss) {
  const KernelCache cache(folder_);
  ASSERT_TRUE(cache.keep("key", "cubin"));
  const fs::path path = only_entry();
  fs::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), S_IRUSR | S_IWUSR), 0);
  EXPECT_EQ(cache.find("key"), std::nullopt);
  fs::remove(path);
  fs::create_directory(path);
  EXPECT_EQ(cache.find("key"), std::nullopt);
  EXPECT_FALSE(cache.keep("key", "cubin"));
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Cache, AWriteThatRunsOutOfRoomLeavesNothingBehind) {
  const KernelCache cache(folder_);
  ASSERT_TRUE(cache.keep("key", "old"));
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small = {100, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const bool is_kept = cache.keep("key", std::string(1000, 'x'));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_FALSE(is_kept);
  EXPECT_EQ(cache.find("key"), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Cache, AReaderSeesWholeEntriesWhileOthersWrite) {
  const auto fill_and_find = [&](char filler) {
    const KernelCache cache(folder_ + "/new");
    int whole = 0;
    for (int round = 0; round < 100; ++round) {
      const bool is_kept = cache.keep("key", std::string(20'000, filler));
      const std::string found = cache.find("key").value_or("?");
      whole += is_kept && found == std::string(20'000, found[0]) ? 1 : 0;
    }
    return whole;
  };
  std::future<int> other = std::async(std::launch::async, fill_and_find, 'a');
  EXPECT_EQ(fill_and_find('b'), 100);
  EXPECT_EQ(other.get(), 100);
}

TEST_F(Cache, ANewFolderIsPrivate) {
  for (const char* name : {"/a/plain", "/b/slashed/"}) {
    ASSERT_TRUE(KernelCache(folder_ + name).keep("key", "cubin"));
    EXPECT_EQ(fs::status(folder_ + name).permissions(), fs::perms::owner_all);
  }
}

TEST_F(Cache, InAFolderForEveryoneTheEntriesArePrivate) {
  fs::permissions(folder_, fs::perms::all | fs::perms::sticky_bit);
  ASSERT_TRUE(KernelCache(folder_).keep("key", "cubin"));
  EXPECT_EQ(fs::status(only_entry()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Cache, AnEntryThatOthersMayWriteIsAMiss) {
  const KernelCache cache(folder_);
  for (const fs::perms write : {fs::perms::group_write, fs::perms::others_write}) {
    ASSERT_TRUE(cache.keep("key", "cubin"));
    fs::permissions(only_entry(), write, fs::perm_options::add);
    EXPECT_EQ(cache.find("key"), std::nullopt);
  }
}

TEST_F(Cache, AnotherUsersEntryIsAMiss) {
  const KernelCache cache(folder_);
  ASSERT_TRUE(cache.keep("key", "cubin"));
  if (chown(only_entry().c_str(), kNobody, kNobody) != 0) GTEST_SKIP() << "only root can give a file away";
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

}  // namespace
}  // namespace pipeline_runtime::cuda
