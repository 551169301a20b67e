#pragma once

#include "outcore/runtime.h"

namespace outcore {

/// Marks a point from which a job's graphs differ from those of an earlier release. A checkpoint
/// that went past this point without the mark keeps the blocks that it had here, and the job does
/// the rest again. Those blocks must not have changed since.
void depart_from_old_checkpoints(Runtime& runtime);

/// Notes a way of working that earlier releases did not have. Returns false if the job goes on from
/// a checkpoint that was begun without it, and so has to end as it began.
bool may_begin_with(Runtime& runtime, const std::string& way);

/// For a job whose graphs follow from the memory that a task may take. Returns how much of `room`
/// to plan for, which is at most `useful`. A resumed job gets what it got before if that still
/// fits. Otherwise it does all from here on again, as after `depart_from_old_checkpoints`.
std::uint64_t pin_room(Runtime& runtime, std::uint64_t room, std::uint64_t useful);

}  // namespace outcore
