/// Reads the part of an input that a computation uses into blocks.
#pragma once

#include <map>

#include "lazy/emitter.h"
#include "lazy/guarded_memory.h"
#include "lazy/terms.h"
#include "runtime/open_array.h"

namespace outcore::lazy {

/// The inputs of a computation. They stay open while it tries its graphs.
class OpenInputs {
 public:
  OpenInputs(Runtime& runtime, const Terms& terms);

  /// Whether tasks write to the program's memory, with no blocks in between.
  bool writes_memory() const { return writes_memory_; }
  /// Of a term that is opened, or in memory.
  const detail::OpenArray& of(const Term& term);
  /// It is null unless the term is opened, and its source is guarded.
  const GuardedMemory* guard_of(const Term& term);
  /// There are none unless tasks read the term where it lies in the program's memory.
  std::optional<Elements> in_place(const Term& term);

 private:
  Runtime& runtime_;
  bool reads_memory_;
  bool writes_memory_;
  std::map<std::size_t, detail::OpenArray> opened_;
};

/// Evenly spaced elements of an input, along each of its axes.
struct Selection {
  Shape first;
  Shape step;
  Shape count;
  auto operator<=>(const Selection&) const = default;
};

/// What a view of that shape reads of an input. It changes `indices` to refer to the selection.
Selection select(const ArrayInfo& input, IndexMap& indices, const Shape& shape, const Grain& grain);

/// The smallest part of an input or an output that is worth a request: a chunk, or else a run.
Shape granule_of(const ArrayInfo& stored, const Grain& grain);
/// The same in a selection's own positions.
Shape granule_of(const ArrayInfo& input, const Selection& selection, const Grain& grain);

/// The tile in which a selection is loaded, for tasks that use tiles of `wanted`.
Shape tile_for_loading(const ArrayInfo& input, const Selection& selection, const Shape& wanted,
                       const Grain& grain);
/// Each block is one repeatable task.
Blocks load_blocks(Emitter& emitter, const std::shared_ptr<const ArraySource>& source,
                   const Selection& selection, const Shape& tile);

}  // namespace outcore::lazy
