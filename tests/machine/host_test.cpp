#include "machine/host.h"

#include <gtest/gtest.h>

#include "machine/machine.h"
#include "support/folder.h"

namespace outcore::testing {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread
class Host : public ::testing::Test {
 protected:
  void SetUp() override {
    root_.write("proc/meminfo", "MemTotal: 99999999 kB\nMemAvailable:    8388608 kB\n");
    TearDown();
  }
  void TearDown() override {
    for (const char* name : {"SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"}) {
      unsetenv(name);
    }
  }

  Folder root_;
};

TEST_F(Host, TheLimitIsTheLeastOverAllAncestorCgroups) {
  root_.write("proc/self/cgroup", "0::/jobs/mine\n");
  root_.write("sys/fs/cgroup/jobs/memory.max", "1073741824\n");
  root_.write("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
  EXPECT_EQ(usable_memory(root_.path()), gib);
}

TEST_F(Host, AnUnlimitedVersionOneCgroupLeavesTheAvailableRam) {
  root_.write("proc/self/cgroup", "4:memory:/job\n3:cpu,cpuacct:/job\n");
  root_.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(usable_memory(root_.path()), 8 * gib);
  root_.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2147483648\n");
  EXPECT_EQ(usable_memory(root_.path()), 2 * gib);
}

TEST_F(Host, WhatACgroupHoldsCountsButNotItsCaches) {
  const auto in_mib = [](std::uint64_t count) { return std::to_string(count * mib) + "\n"; };
  root_.write("proc/self/cgroup", "0::/jobs/mine\n");
  root_.write("sys/fs/cgroup/jobs/memory.max", in_mib(1000));
  root_.write("sys/fs/cgroup/jobs/memory.current", in_mib(900));
  root_.write("sys/fs/cgroup/jobs/memory.stat", "anon " + in_mib(500) + "file " + in_mib(390) +
                                                    "shmem " + in_mib(90) + "inactive_file " +
                                                    in_mib(200) + "active_file " + in_mib(100) +
                                                    "slab_reclaimable " + in_mib(10));
  root_.write("sys/fs/cgroup/jobs/mine/memory.max", in_mib(800));
  root_.write("sys/fs/cgroup/jobs/mine/memory.current", in_mib(5));
  EXPECT_EQ(usable_memory(root_.path()), 410 * mib);
  root_.write("sys/fs/cgroup/jobs/mine/memory.high", in_mib(4));
  EXPECT_EQ(usable_memory(root_.path()), 0);

  root_.write("proc/self/cgroup", "4:memory:/\n");
  root_.write("sys/fs/cgroup/memory/memory.limit_in_bytes", in_mib(1000));
  root_.write("sys/fs/cgroup/memory/memory.usage_in_bytes", in_mib(900));
  root_.write("sys/fs/cgroup/memory/memory.stat",
              "inactive_file " + in_mib(7) + "total_inactive_file " + in_mib(200));
  EXPECT_EQ(usable_memory(root_.path()), 300 * mib);
}

TEST_F(Host, SlurmsAllocationCounts) {
  setenv("SLURM_MEM_PER_NODE", "0", 1);
  EXPECT_EQ(usable_memory(root_.path()), 8 * gib);
  setenv("SLURM_MEM_PER_CPU", "100", 1);
  setenv("SLURM_CPUS_ON_NODE", "4", 1);
  EXPECT_EQ(usable_memory(root_.path()), 400 * mib);
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(Host, ACpuQuotaLimitsTheCores) {
  root_.write("proc/self/cgroup", "0::/\n");
  root_.write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  EXPECT_EQ(usable_cores(root_.path()), 1);
}

}  // namespace
}  // namespace outcore::testing
