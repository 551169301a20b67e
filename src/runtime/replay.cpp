#include "runtime/replay.h"

#include <array>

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

std::uint64_t pin_room(Runtime& runtime, std::uint64_t room, std::uint64_t useful) {
  // The margin is for gaps in the arena, and for what differs between runs at one budget.
  const std::uint64_t wanted = std::min(room / 8 * 7, useful);
  const auto& checkpointer = detail::Engine::of(runtime)->checkpointer;
  if (!checkpointer) return wanted;
  // Each start of the work leaves a pin. After one that was given up, this text follows.
  constexpr const char* given_up = "given up for a smaller budget";
  for (;;) {
    bool is_new = false;
    const auto [bytes, first_pass] = runtime.pin([&] {
      is_new = true;
      return std::array{wanted, checkpointer->first_new_pass()};
    });
    if (!is_new && checkpointer->pin_if_begun_with(given_up)) continue;
    if (is_new || bytes <= room) {
      checkpointer->skip_to(first_pass);
      return bytes;
    }
    checkpointer->pin([&] { return std::string(given_up); });
    runtime.warn("the checkpoint was made with a larger budget, so the algorithm starts again");
  }
}

}  // namespace outcore
