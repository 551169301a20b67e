/// Zarr's documents, its codecs and the index of a shard.

#include "fuzz/targets.h"
#include "io/copy.h"
#include "io/zarr/zarr_source.h"
#include "support/parts.h"

namespace outcore::fuzz {

void feed_zarr(Rig& rig, std::string_view input) {
  const std::vector<std::string_view> parts = parts_of(input, 2);
  const std::filesystem::path path = rig.folder / "a.zarr";
  std::filesystem::remove_all(path);
  std::filesystem::create_directory(path);
  const bool is_old = parts[0].find("\"dtype\"") != std::string_view::npos;
  rig.write(is_old ? "a.zarr/.zarray" : "a.zarr/zarr.json", parts[0]);
  if (parts.size() > 1) rig.write("a.zarr/0.0", parts[1]);
  const auto folder = std::make_shared<const InputFolder>(path, rig.meter, [] {});
  const auto source = open_zarr_array(folder).source;
  const ArrayInfo& info = source->info();
  if (info.least_workspace > Rig::memory_bytes) return;
  constexpr Index most = 64;
  std::array<std::complex<double>, most> values;
  const outcore::Target corner(
      overlap_of(whole_of(leading_size(info.shape, most)), whole_of(info.shape)), values.data(),
      info.scalar);
  source->read(corner.part, rig.memory(),
               [&](const Piece& piece) { copy_overlap(info, piece, corner); });
}

}  // namespace outcore::fuzz
