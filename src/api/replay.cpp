#include "toolkit/replay.h"

#include "api/engine.h"
#include "api/keeper.h"

namespace outcore {

void depart_from_old_checkpoints(Runtime& runtime) {
  const auto& keeper = detail::Engine::of(runtime)->keeper;
  if (keeper) keeper->skip_to(runtime.pin([&] { return keeper->first_new_pass(); }));
}

}  // namespace outcore
