#pragma once

#include "outcore/operands.h"
#include "runtime/graph_builder.h"

namespace outcore::detail {

/// Takes a sink through a run. A resumed run writes it again, unless it had been published. Every
/// rank makes all the calls.
class SinkOutput final : public PendingOutput {
 public:
  SinkOutput(std::shared_ptr<Engine> engine, std::shared_ptr<ArraySink> sink)
      : engine_(std::move(engine)), sink_(std::move(sink)) {}
  ~SinkOutput() override { close(); }
  SinkOutput(const SinkOutput&) = delete;
  SinkOutput& operator=(const SinkOutput&) = delete;

  const ArraySink& sink() const { return *sink_; }
  /// Throws unless it is open.
  void write(const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> workspace) const;
  /// Says that a task writes to it.
  void claim(GraphBuilder& builder, std::size_t task) const;

  void open() override;
  void flush() override;
  void publish() override;
  void close() noexcept override;

 private:
  std::shared_ptr<Engine> engine_;
  std::shared_ptr<ArraySink> sink_;
  std::shared_ptr<LogId> log_ = std::make_shared<LogId>(no_log);
  bool is_open_ = false;
};

/// Adds the tasks that write `array` to `output`, which must outlive their run.
void add_saves(Graph& graph, const Array& array, const SinkOutput& output);

/// The sink that `output` stands for, or null if that is a file whose name tells no format for
/// arrays of any shape. `info.chunk` is the tile in which the array is computed, if it has one.
std::shared_ptr<ArraySink> sink_for(Engine& engine, const Output& output, const ArrayInfo& info);

}  // namespace outcore::detail
