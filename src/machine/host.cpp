#include "machine/host.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "support/units.h"

// Null without OpenBLAS, and without OpenMP.
extern "C" {
[[gnu::weak]] int openblas_get_parallel();
[[gnu::weak]] void omp_set_num_threads(int count);
}

namespace outcore {
namespace {

namespace fs = std::filesystem;
using Number = std::optional<std::uint64_t>;

/// The number that `text` starts with; none for words such as "max", and for -1.
Number leading_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::uint64_t value = 0;
  const bool found = std::from_chars(text.begin(), text.end(), value).ec == std::errc{};
  return found ? Number(value) : std::nullopt;
}

std::string first_line(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// A field of /proc/meminfo or /proc/self/status, in bytes.
Number proc_field(const fs::path& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return leading_number(line.substr(key.size())).value_or(0) * kib;
  }
  return std::nullopt;
}

Number environment_number(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets it
  return text != nullptr ? leading_number(text) : std::nullopt;
}

/// The folders of this process's cgroups and their ancestors: those of version 2, and those of
/// `controller` in version 1.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::string names = line.substr(first, second - first);
    const bool listed = ("," + names + ",").find("," + controller + ",") != std::string::npos;
    if (!names.empty() && !listed) continue;
    // With a trailing slash, libstdc++ 12 frees twice if appending runs out of memory.
    folders.push_back(root / (names.empty() ? "sys/fs/cgroup" : "sys/fs/cgroup/" + names));
    for (const fs::path& part : fs::path(line.substr(second + 1)).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

/// What a cgroup and those below it hold, but for the caches that the kernel can give back. Files
/// in tmpfs are not among those.
std::uint64_t cgroup_use(const fs::path& folder) {
  const Number current = leading_number(first_line(folder / "memory.current"));
  std::uint64_t used =
      current ? *current : leading_number(first_line(folder / "memory.usage_in_bytes")).value_or(0);
  const std::string prefix = current ? "" : "total_";
  std::ifstream file(folder / "memory.stat");
  for (std::string line; std::getline(file, line);) {
    for (const char* cache : {"active_file ", "inactive_file ", "slab_reclaimable "}) {
      if (!line.starts_with(prefix + cache)) continue;
      used -= std::min(used, leading_number(line.substr(line.find(' '))).value_or(0));
    }
  }
  return used;
}

}  // namespace

std::uint64_t usable_memory(const fs::path& root) {
  std::uint64_t least = proc_field(root / "proc/meminfo", "MemAvailable:").value_or(gib);
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    // Version 1 spells "no limit" as a number above this.
    constexpr std::uint64_t unlimited = std::uint64_t{1} << 62;
    std::uint64_t limit = unlimited;
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      limit = std::min(limit, leading_number(first_line(folder / name)).value_or(limit));
    }
    if (limit < unlimited) least = std::min(least, limit - std::min(limit, cgroup_use(folder)));
  }
  // Half of `ulimit -v`, since libraries reserve far more address space than they touch.
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0)
    least = std::min<std::uint64_t>(least, address_space.rlim_cur / 2);
  // Slurm counts in MiB, and 0 means the whole node.
  const std::uint64_t per_node = environment_number("SLURM_MEM_PER_NODE").value_or(0);
  const std::uint64_t per_cores = environment_number("SLURM_MEM_PER_CPU").value_or(0) *
                                  environment_number("SLURM_CPUS_ON_NODE").value_or(1);
  for (const std::uint64_t allocation : {per_node, per_cores}) {
    if (allocation > 0) least = std::min(least, allocation * mib);
  }
  return least;
}

int usable_cores(const fs::path& root) {
  cpu_set_t mask;
  std::uint64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                            ? static_cast<std::uint64_t>(CPU_COUNT(&mask))
                            : std::thread::hardware_concurrency();
  const auto limit = [&](Number quota, Number period) {
    if (quota && period > 0U) cores = std::min(cores, (*quota + *period - 1) / *period);
  };
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    const std::string both = first_line(folder / "cpu.max");
    limit(leading_number(both), leading_number(both.substr(both.find(' ') + 1)));
    limit(leading_number(first_line(folder / "cpu.cfs_quota_us")),
          leading_number(first_line(folder / "cpu.cfs_period_us")));
  }
  return std::max(1, static_cast<int>(cores));
}

std::vector<int> allowed_cores() {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

std::filesystem::path find_plugin(const std::filesystem::path& name) {
  std::error_code ignored;
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&find_plugin), &self);
  // For the program itself, that name is only what was typed.
  const bool in_library =
      fs::path(self.dli_fname).filename().native().find(".so") != std::string::npos;
  const fs::path folder =
      fs::canonical(in_library ? self.dli_fname : "/proc/self/exe", ignored).parent_path();
  for (const fs::path& path : {folder / name, folder / "../lib/outcore" / name}) {
    if (fs::exists(path, ignored)) return path;
  }
  return name;
}

std::string host_name() { return first_line("/proc/sys/kernel/hostname"); }

std::string system_id() { return first_line("/proc/sys/kernel/random/boot_id"); }

fs::path cache_folder() {
  const auto from_environment = [](const char* name) -> fs::path {
    const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): never set here
    return text != nullptr ? text : "";
  };
  fs::path folder = from_environment("XDG_CACHE_HOME");
  if (!folder.is_absolute()) folder = from_environment("HOME") / ".cache";
  return folder.is_absolute() ? folder / "outcore" : fs::path();
}

std::uint64_t resident_bytes() { return proc_field("/proc/self/status", "VmRSS:").value_or(0); }

std::uint64_t peak_resident_bytes() {
  return proc_field("/proc/self/status", "VmHWM:").value_or(0);
}

void ask_for_prompt_wakeups() {
  // The kernel's `sched_attr`, which older C libraries do not declare.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_ns, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.slice_ns = 100'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void hold_openmp_blas_to_one_thread() {
  constexpr int openmp_build = 2;
  if (openblas_get_parallel != nullptr && omp_set_num_threads != nullptr &&
      openblas_get_parallel() == openmp_build) {
    omp_set_num_threads(1);
  }
}

bool huge_pages_everywhere() {
  return first_line("/sys/kernel/mm/transparent_hugepage/enabled").starts_with("[always]");
}

}  // namespace outcore
