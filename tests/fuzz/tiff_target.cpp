/// What outcore makes of the images that libtiff describes, and of the names in a folder.

#include "fuzz/targets.h"
#include "io/copy.h"
#include "io/tiff/series.h"
#include "io/tiff/tiff_file.h"
#include "support/parts.h"

namespace outcore::fuzz {

void feed_tiff(Rig& rig, std::string_view input) {
  const std::vector<std::string_view> parts = parts_of(input, 64);
  if (parts.size() > 1) {
    const std::vector<std::string> names(parts.begin() + 1, parts.end());
    const std::size_t chosen = choose_tiff_series("scan", names, std::string(parts[0])).size();
    return demand(chosen > 0 && chosen <= names.size(), "a series has some of the files");
  }
  const auto file = std::make_shared<File>(File::open(rig.write("a.tif", input), rig.meter));
  const auto source = open_tiff_file(file).source;
  const ArrayInfo& info = source->info();
  if (info.least_workspace > Rig::memory_bytes) return;
  constexpr Index most = 64;
  std::array<double, most> values;
  const outcore::Target corner(whole_of(leading_size(info.shape, most)), values.data(),
                               info.scalar);
  source->read(corner.part, rig.memory(),
               [&](const Piece& piece) { copy_overlap(info, piece, corner); });
}

}  // namespace outcore::fuzz
