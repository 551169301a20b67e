/// Where blocks are between plans.
#pragma once

#include <list>
#include <memory>
#include <span>
#include <vector>

#include "outcore/runtime.h"
#include "plan/residency.h"

namespace outcore::detail {

/// What a `Matrix` refers to. Its space in every memory is free once it is gone.
struct Array : std::enable_shared_from_this<Array> {
  Array(std::shared_ptr<Engine> owner, const ArrayShape& array_shape);
  ~Array();
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  std::shared_ptr<Engine> engine;
  std::list<Array*>::iterator in_engine;
  ArrayShape shape;
  std::vector<Location> copies;  ///< Blocks are numbered within the array.
  std::vector<bool> lost;        ///< Per block, once a run that used the array has failed.
};

/// Appends to `arrays` and `blocks` the other `live` arrays that hold data, and returns where all
/// the blocks are.
std::vector<Location> locate(const std::list<Array*>& live, std::vector<Array*>& arrays,
                             BlockTable& blocks);

/// In these, `arrays` are those of `problem.blocks`.
void record_success(const Problem& problem, std::span<Array* const> arrays,
                    std::span<const Location> end);
/// The blocks that the graph changes or discards are lost, unless they are zeros before and after.
void record_failure(const Problem& problem, std::span<Array* const> arrays,
                    std::vector<Location> salvaged);
/// Throws if a task would read a lost block.
void refuse_lost_blocks(const Problem& problem, std::span<Array* const> arrays);

}  // namespace outcore::detail
