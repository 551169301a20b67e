#include "backends/mpi/launch.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>

#include "machine/host.h"
#include "machine/launcher.h"

namespace outcore {
namespace {

[[noreturn]] void refuse_launch(const std::string& cause) {
  throw Error(ErrorKind::bad_input,
              cause + ". For a job of its own on each rank, give --alone or set OUTCORE_ALONE=1");
}

void require_few_ranks(long ranks) {
  if (ranks > most_nodes)
    refuse_launch(fmt::format("{} ranks are too many: the limit is {}", ranks, most_nodes));
}

std::unique_ptr<Network> open_network() {
  const Launch launch = find_launch();
  if (is_told_to_stay_alone() || (launch.ranks && *launch.ranks <= 1)) return nullptr;
  // Where the launcher gives no count, only MPI knows whether there are others.
  const long least_ranks = launch.ranks.value_or(std::max(launch.rank + 1, launch.ranks_on_host));
  require_few_ranks(least_ranks);
  const std::filesystem::path path = find_plugin("liboutcore_mpi.so");
  // Open MPI's own plug-ins look for its symbols among the global ones.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = library != nullptr ? dlsym(library, "outcore_open_network") : nullptr;
  if (entry == nullptr) {
    if (least_ranks == 1) return nullptr;  // Any other rank refuses.
    refuse_launch(
        fmt::format("cannot load the MPI plug-in, which is built only where MPI is installed: {}",
                    dlerror()));  // NOLINT(concurrency-mt-unsafe): per thread in glibc
  }
  std::unique_ptr<Network> network(
      reinterpret_cast<Network* (*)(const char*)>(entry)(OUTCORE_VERSION));
  if (!network) refuse_launch(path.string() + ": it belongs to another version of outcore");
  if (launch.ranks ? network->size() != least_ranks : network->size() < least_ranks) {
    refuse_launch(
        fmt::format("{}{} ranks were started, but MPI sees {}: use the launcher of the MPI that "
                    "outcore was built with, or srun --mpi=pmix",
                    launch.ranks ? "" : "at least ", least_ranks, network->size()));
  }
  require_few_ranks(network->size());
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
