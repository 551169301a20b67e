#include "backends/disk/checksum.h"
#include "checkpoint/logs.h"
#include "fuzz/targets.h"
#include "run/failure.h"
#include "support/serialize.h"

namespace outcore::fuzz {

void feed_checkpoint(Rig& rig, std::string_view input) {
  const auto parts = parts_of(input, 2);
  // No mutation would get past the checksum, so one in eight is left without.
  const std::string sum = pack(checksum(std::as_bytes(std::span(parts[0]))));
  rig.write("outcore.manifest", std::string(parts[0]) + (input.size() % 8 == 3 ? "" : sum));
  rig.write(CheckpointFolder::log_name(0, 0), parts.size() > 1 ? parts[1] : "");

  const CheckpointFolder folder(rig.folder.path(), rig.meter);
  const Manifest manifest = folder.read_manifest().value();
  const std::string again = format_manifest(manifest);
  demand(parts[0].starts_with(again.substr(0, again.size() - sum.size())),
         "a manifest is written as it was read");

  const std::array statuses{detail::Status{
      {}, [](const Index* values) { return std::make_exception_ptr(values[1]); }, 2}};
  for (const std::string& failure : manifest.failures) {
    demand(!is_packed_failure(failure, statuses) || unpack_failure(failure, statuses) != nullptr,
           "a failure that passes its check is unpacked");
  }

  Logs logs(folder, manifest, 0);
  for (std::uint64_t pass = 0; pass <= std::min<std::uint64_t>(manifest.pass, 4); ++pass) {
    logs.turn_to(pass);
    for (const Record& record : manifest.records) {
      const Record* found = manifest.find(record.version);
      if (found == nullptr || !logs.has(record.version)) continue;
      std::vector<std::byte> block(std::min(found->bytes, page_bytes));
      logs.read(record.version, block);
    }
  }
  for (std::size_t n = 0; n < manifest.logs.size(); ++n) logs.verify(n, rig.memory());
}

}  // namespace outcore::fuzz
