#include "checkpoint/manifest.h"

#include <fmt/core.h>

#include <bit>

#include "backends/disk/checksum.h"
#include "outcore/error.h"
#include "support/serialize.h"

namespace outcore {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "outcore resumes\n";
constexpr std::uint64_t format_version = 1;

template <class Side, class Fields>
void fields_of(Side& side, Fields& of) {
  side(of.job, of.inputs, of.pins, of.pass, of.failed_passes, of.failures, of.outputs,
       of.open_outputs, of.logs, of.records);
}

std::uint64_t checksum_of(std::string_view text) {
  return checksum(std::as_bytes(std::span(text)));
}

}  // namespace

const Record* Manifest::find(Version version) const {
  const auto found = std::partition_point(records.begin(), records.end(),
                                          [=](const Record& of) { return of.version < version; });
  return found != records.end() && found->version == version ? &*found : nullptr;
}

std::string format_manifest(const Manifest& manifest) {
  Packer packer{std::string(magic)};
  fields_of(packer(format_version), manifest);
  return std::move(packer(checksum_of(packer.bytes)).bytes);
}

Manifest parse_manifest(std::string_view bytes, const std::string& name) try {
  const std::string_view covered = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  std::uint64_t sum = 0;
  Unpacker{bytes.substr(covered.size())}(sum);
  if (!bytes.starts_with(magic) || sum != checksum_of(covered))
    throw_damaged(name, "its checksum is wrong");
  Unpacker unpacker(covered.substr(magic.size()));
  std::uint64_t version = 0;
  unpacker(version);
  if (version != format_version) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: the checkpoint has version {}, but this outcore reads version {}",
                            name, version, format_version));
  }
  Manifest manifest;
  fields_of(unpacker, manifest);
  if (manifest.failures.size() != manifest.failed_passes.size())
    throw_damaged(name, "its lists differ");
  return manifest;
} catch (const std::out_of_range&) {
  throw_damaged(name, "it ends too soon");
}

void throw_damaged(const std::string& file, const std::string& cause) {
  throw Error(
      ErrorKind::bad_input,
      fmt::format("{}: the checkpoint is damaged: {}. Remove the folder's outcore.* files to "
                  "start again",
                  file, cause));
}

}  // namespace outcore
