#include "outcore/runtime.h"

#include <fmt/core.h>

#include "api/engine.h"
#include "api/input.h"
#include "api/keeper.h"

namespace outcore {

std::string_view version() { return OUTCORE_VERSION; }

Runtime::Runtime(Options options) : engine_(std::make_shared<detail::Engine>(std::move(options))) {}

std::shared_ptr<detail::Array> Runtime::create(const Tiling& tiling, std::size_t element_bytes,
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
  return std::make_shared<detail::Array>(engine_, shape);
}

MatrixFile Runtime::open(const std::filesystem::path& path) {
  return MatrixFile(std::make_shared<const detail::Input>(detail::open_input(engine_, path)));
}

MatrixFile Runtime::open_graph(const std::vector<std::filesystem::path>& paths) {
  return MatrixFile(
      std::make_shared<const detail::Input>(detail::open_graph_input(engine_, paths)));
}

std::string Runtime::read_text(const std::filesystem::path& path, std::uint64_t most_bytes) {
  const File& file = *engine_->texts_read.emplace_back(engine_->open_input(path));
  if (file.size() > most_bytes) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it has {}, and the limit is {}", file.name(),
                            format_size(file.size()), format_size(most_bytes)));
  }
  std::string text(file.size(), '\0');
  text.resize(file.read(0, std::as_writable_bytes(std::span(text))));
  return text;
}

std::uint64_t Runtime::budget() const { return engine_->memory; }

const std::filesystem::path& Runtime::scratch() const { return engine_->options.scratch; }

int Runtime::threads() const { return engine_->threads; }

int Runtime::ranks() const { return engine_->hardware.cluster.nodes; }

int Runtime::gpus() const {
  const Budget& budget = engine_->budget();
  return budget.has_gpus() ? static_cast<int>(budget.devices.size()) : 0;
}

std::string Runtime::origin_of_speeds() const { return engine_->origin_of_speeds(); }

void Runtime::require_room(double bytes) {
  if (engine_->plans_only) return;
  bytes = bytes / ranks() - static_cast<double>(engine_->memory);
  for (const DeviceLimit& device : engine_->budget().devices) {
    if (gpus() > 0) bytes -= static_cast<double>(device.free);
  }
  if (engine_->scratch) bytes -= static_cast<double>(engine_->scratch->file().size());
  if (bytes <= 0) return;
  ScratchFile(engine_->options.scratch, engine_->meter)
      .file()
      .require_space(static_cast<std::uint64_t>(std::min(bytes, 0x1p63)));
}

void Runtime::spill() { engine_->vacate(); }

std::shared_ptr<const void> Runtime::keep_mapped() const {
  return engine_->arena.value().mapping();
}

void Runtime::pin(void* value, std::size_t bytes, const std::function<void()>& choose) {
  const auto first_ranks = [&] {
    choose();
    return engine_->team->gather({static_cast<const char*>(value), bytes})[0];
  };
  const std::string pinned = engine_->keeper ? engine_->keeper->pin(first_ranks) : first_ranks();
  if (pinned.size() != bytes)
    throw Error(ErrorKind::bad_input, "the checkpoint pins another type of value");
  pinned.copy(static_cast<char*>(value), bytes);
}

bool Runtime::has_checkpoints() const { return engine_->options.checkpoints.has_value(); }

void Runtime::finish() {
  for (const std::string& bytes : engine_->team->gather(pack(engine_->warnings))) {
    std::vector<std::string> warnings;
    Unpacker{bytes}(warnings);
    for (std::string& warning : warnings) warn(std::move(warning));
  }
  if (engine_->keeper) engine_->keeper->finish();
  engine_->keeper.reset();
}

Statistics Runtime::statistics() const { return total_of(*engine_->team, engine_->statistics()); }

void Runtime::check_stop() const { engine_->check_stop(); }

void Runtime::warn(std::string message) { engine_->warn(std::move(message)); }

const std::vector<std::string>& Runtime::warnings() const { return engine_->warnings; }

}  // namespace outcore
