#include "runtime/shared_output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "machine/host.h"

namespace outcore::detail {

std::optional<File> open_on_other_ranks(Engine& engine, OutputFile* output,
                                        const std::string& name) {
  Team& team = *engine.team;
  if (team.size() == 1) return std::nullopt;
  // On one host the file needs no name, so that a kill leaves nothing.
  std::string host = host_name();
  std::string path;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  if (output != nullptr) {
    path = fmt::format("/proc/{}/fd/{}", getpid(), output->file().fd());
    std::tie(device, inode) = output->file().identity();
  }
  Unpacker{team.gather(pack(host, path, device, inode))[0]}(host, path, device, inode);
  struct stat status {};
  const bool sees_it = host == host_name() && stat(path.c_str(), &status) == 0 &&
                       status.st_dev == device && status.st_ino == inode;
  const std::vector<char> seen = team.gather_each<char>(sees_it ? 1 : 0);
  const bool among_hosts = std::count(seen.begin(), seen.end(), 0) > 0;
  if (among_hosts) {
    if (output != nullptr) output->share_among_hosts();
    path = team.gather(output != nullptr ? output->hidden_name().string() : "")[0];
  }
  if (output != nullptr) return std::nullopt;
  Descriptor descriptor =
      among_hosts ? open_among_hosts(path) : Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (descriptor.get() < 0)
    throw_errno(ErrorKind::bad_input, name, "cannot open it; all ranks must see its folder");
  return File(std::move(descriptor), name, engine.meter);
}

}  // namespace outcore::detail
