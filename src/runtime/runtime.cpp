#include "outcore/runtime.h"

#include <fmt/core.h>

#include "runtime/engine.h"
#include "runtime/runtime_state.h"

namespace outcore {

Runtime::Runtime(Options options) : engine_(std::make_shared<detail::Engine>(std::move(options))) {}

std::shared_ptr<detail::ArrayState> Runtime::create(const Tiling& tiling, std::size_t element_bytes,
                                                    std::optional<std::vector<Index>> lengths) {
  const auto [size, tile] = tiling;
  constexpr Index largest = Index{1} << 60;
  const double bytes = static_cast<double>(size.rows) * static_cast<double>(size.cols) *
                       static_cast<double>(element_bytes);
  if (std::min(size.rows, size.cols) < 0 || std::min(tile.rows, tile.cols) < 1 ||
      std::max({size.rows, size.cols, tile.rows, tile.cols}) > largest || bytes > 0x1p60) {
    throw Error(
        ErrorKind::bad_input,
        fmt::format("a matrix of {} x {} in tiles of {} x {} is out of range: a matrix takes "
                    "up to 2^60 bytes, and a tile has at least one element",
                    size.rows, size.cols, tile.rows, tile.cols));
  }
  ArrayShape shape{tiling, element_bytes};
  if (lengths) {
    if (std::any_of(lengths->begin(), lengths->end(), [](Index length) { return length < 0; })) {
      throw Error(ErrorKind::bad_input, "a block has a negative length");
    }
    shape.lengths = std::make_shared<const std::vector<Index>>(std::move(*lengths));
  }
  return std::make_shared<detail::ArrayState>(engine_, shape);
}

std::uint64_t Runtime::budget() const { return engine_->resources.memory; }

int Runtime::threads() const { return engine_->resources.threads; }

int Runtime::ranks() const { return engine_->resources.hardware.cluster.nodes; }

int Runtime::gpus() const {
  detail::ask_for_gpus(*engine_);
  const Budget& budget = engine_->budget();
  return budget.has_gpus() ? static_cast<int>(budget.devices.size()) : 0;
}

void Runtime::pin(void* value, std::size_t bytes, const std::function<void()>& choose) {
  engine_->settle_processors();
  const auto first_ranks = [&] {
    choose();
    return engine_->team->gather({static_cast<const char*>(value), bytes})[0];
  };
  const std::string pinned =
      engine_->checkpointer ? engine_->checkpointer->pin(first_ranks) : first_ranks();
  if (pinned.size() != bytes)
    throw Error(ErrorKind::bad_input, "the checkpoint pins another type of value");
  pinned.copy(static_cast<char*>(value), bytes);
}

void Runtime::finish() {
  for (const std::string& bytes : engine_->team->gather(pack(engine_->warnings()))) {
    std::vector<std::string> warnings;
    Unpacker{bytes}(warnings);
    for (std::string& warning : warnings) warn(std::move(warning));
  }
  if (engine_->checkpointer) engine_->checkpointer->finish();
  engine_->checkpointer.reset();
}

Statistics Runtime::statistics() const { return total_of(*engine_->team, engine_->statistics()); }

void Runtime::check_stop() const { engine_->check_stop(); }

void Runtime::warn(std::string message) { engine_->warn(std::move(message)); }

const std::vector<std::string>& Runtime::warnings() const { return engine_->warnings(); }

bool has_checkpoints(const Runtime& runtime) {
  return detail::Engine::of(runtime)->options.checkpoints.has_value();
}

std::string origin_of_speeds(const Runtime& runtime) {
  return detail::Engine::of(runtime)->origin_of_speeds();
}

void reserve_for_caller(Runtime& runtime, std::uint64_t bytes, std::uint64_t earlier_bytes) {
  detail::Engine& engine = *detail::Engine::of(runtime);
  if (bytes > earlier_bytes) engine.memories.give_up(bytes - earlier_bytes);
  engine.budget().base += bytes - earlier_bytes;
}

void reserve_for_library(Runtime& runtime, const std::string& name, std::uint64_t bytes) {
  detail::Engine::of(runtime)->input_sources.reserve_for_library(name, bytes, 0);
}

Runtime runtime_that_runs(Runtime& runtime) {
  detail::Engine& engine = *detail::Engine::of(runtime);
  if (!engine.resources.plans_only) return runtime;
  const Options& given = engine.options;
  return Runtime({.memory = engine.budget().real_room,
                  .device = "cpu",
                  .scratch = given.scratch,
                  .stop = given.stop,
                  .alone = true,
                  .lent = given.lent});
}

void spill(Runtime& runtime) { detail::Engine::of(runtime)->memories.vacate(); }

std::shared_ptr<const void> keep_mapped(const Runtime& runtime) {
  return detail::Engine::of(runtime)->memories.arena()->mapping();
}

}  // namespace outcore
