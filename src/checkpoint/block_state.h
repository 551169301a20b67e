#pragma once

#include "checkpoint/lineage.h"
#include "plan/cluster/copies.h"

namespace outcore {

/// What all ranks know of a block.
struct BlockState {
  Version version = all_zeros;
  RankId holder = nobody;
  bool absent = false;  ///< That version is in no memory, and at best in the checkpoint.
};

}  // namespace outcore
