#include "run/courier.h"

namespace outcore {

bool Courier::admits(std::uint32_t step) const {
  constexpr std::size_t most = 128;
  return under_way_.size() < most || step < *std::next(under_way_.begin(), most - 1);
}

void Courier::post(const Window& window, std::uint32_t step) {
  const TaskId task = window.steps[step].task;
  const std::span bytes(arena_ + window.addresses_of(step)[0],
                        problem_.blocks.content_bytes(problem_.graph.operands(task)[0].block));
  const Message& message = problem_.graph.message(task);
  problem_.graph[task].role == Role::send ? team_.send(message, bytes, step)
                                          : team_.receive(message, bytes, step);
  under_way_.insert(step);
}

std::vector<std::uint32_t> Courier::collect(const Window& window) {
  std::vector<std::uint32_t> ended = team_.collect();
  for (const std::uint32_t step : ended) {
    under_way_.erase(step);
    const auto [task, peer, number] = problem_.graph.message(window.steps[step].task);
    balance_ += problem_.graph[task].role == Role::send ? mix(mix(team_.rank(), peer), number)
                                                        : -mix(mix(peer, team_.rank()), number);
  }
  return ended;
}

}  // namespace outcore
