#include "runtime/replay.h"

#include "runtime/engine.h"

namespace outcore {

void depart_from_old_checkpoints(Runtime& runtime) {
  const auto& checkpointer = detail::Engine::of(runtime)->checkpointer;
  if (checkpointer)
    checkpointer->skip_to(runtime.pin([&] { return checkpointer->first_new_pass(); }));
}

bool may_begin_with(Runtime& runtime, const std::string& way) {
  const auto& checkpointer = detail::Engine::of(runtime)->checkpointer;
  return !checkpointer || checkpointer->pin_if_begun_with(way);
}

}  // namespace outcore
