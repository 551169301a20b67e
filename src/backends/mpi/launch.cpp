#include "backends/mpi/launch.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>

#include "machine/host.h"

namespace outcore {
namespace {

/// As Open MPI's `mpirun`, MPICH's and `srun` tell it. A batch script has none of these.
long launched_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
    if (const char* value = std::getenv(name)) return std::strtol(value, nullptr, 10);
  }
  return 1;
}

std::unique_ptr<Network> open_network() {
  const long ranks = launched_ranks();
  if (ranks <= 1) return nullptr;
  const auto refuse = [](const std::string& cause) { throw Error(ErrorKind::bad_input, cause); };
  if (ranks > most_nodes)
    refuse(fmt::format("{} ranks are too many: the limit is {}", ranks, most_nodes));
  const std::filesystem::path path = find_plugin("liboutcore_mpi.so");
  // Open MPI's own plug-ins look for its symbols among the global ones.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = library != nullptr ? dlsym(library, "outcore_open_network") : nullptr;
  if (entry == nullptr) {
    refuse(
        fmt::format("cannot load the MPI plug-in, which is built only where MPI is installed: {}",
                    dlerror()));  // NOLINT(concurrency-mt-unsafe): per thread in glibc
  }
  std::unique_ptr<Network> network(
      reinterpret_cast<Network* (*)(const char*)>(entry)(OUTCORE_VERSION));
  if (!network) refuse(path.string() + ": it belongs to another version of outcore");
  if (network->size() != ranks) {
    refuse(
        fmt::format("{} ranks were started, but MPI sees {}: use the launcher of the MPI that "
                    "outcore was built with, or srun --mpi=pmix",
                    ranks, network->size()));
  }
  return network;
}

}  // namespace

Team& launched_team() {
  static struct Launched {
    Team team{open_network()};
    ~Launched() { team.leave(); }
  } launched;
  return launched.team;
}

}  // namespace outcore
