/// Arrays whose elements lie in a file as they do in memory, as in `.npy` files.
#pragma once

#include <memory>

#include "backends/disk/file.h"
#include "io/element_type.h"
#include "outcore/source.h"

namespace outcore {

struct RawArray {
  ElementType type;
  bool fortran_order = false;
  std::vector<Index> shape;
  std::uint64_t data_offset = 0;
};

/// It reads whole pages, so `file` may be direct. Without a file, it only tells the costs.
/// A run of the file that is two pages smaller than the workspace comes as one piece, and stays
/// there.
std::shared_ptr<ArraySource> raw_source(std::string name, std::shared_ptr<const File> file,
                                        const RawArray& array);

}  // namespace outcore
