/// The tasks that move variables between their inputs, their blocks and their outputs.
#pragma once

#include "workloads/stencil/job.h"
#include "workloads/stencil/store.h"

namespace outcore::stencil {

/// Adds the tasks that fill `store` from the variable's file.
void load_variable(Graph& graph, const Job& job, std::size_t number, const Store& store);

/// A field's output: all of its cells, or a picture of the field or its middle slice.
class FieldOutput {
 public:
  /// Without a `shape`, it only checks the output.
  FieldOutput(Runtime& runtime, const Program& program, std::size_t variable, const Output& output,
              const Shape* shape = nullptr);

  std::size_t variable() const { return variable_; }
  const ArrayOutput& file() const { return file_; }

  /// Each cell is in one `box`, which is made of whole blocks. The graph must not outlive this.
  void save(Graph& graph, const Box& box, const Partition& partition, const Store& store) const;
  void finish(Graph& graph) const;

 private:
  const Program& program_;
  std::size_t variable_;
  ArrayOutput file_;
  std::optional<Matrix<std::byte>> picture_;
};

}  // namespace outcore::stencil
