/// Time stepping on a grid, by a program in the language of docs/stencil-language.md.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "outcore/text_input.h"
#include "outcore/workload.h"

namespace outcore {

struct StencilOptions {
  using Files = std::vector<std::pair<std::string, std::filesystem::path>>;

  /// Names from the program, each with an `Input` or an `Output`.
  template <class Operand>
  struct Named : std::vector<std::pair<std::string, Operand>> {
    using std::vector<std::pair<std::string, Operand>>::vector;
    Named() = default;
    Named(const Files& files)  // NOLINT(google-explicit-constructor): files are operands
        : std::vector<std::pair<std::string, Operand>>(files.begin(), files.end()) {}
  };

  Index steps = 0;  ///< The most, if the program has a `stop`.
  Index first_step = 0;
  /// Params' names, each with a constant expression.
  std::vector<std::pair<std::string, std::string>> settings = {};
  /// For inputs, fields, frames, series and points.
  Named<Input> inputs = {};
  /// For fields and records.
  Named<Output> outputs = {};
  /// Also saves each field that goes to a file whenever the count of steps is a multiple of this.
  std::optional<Index> every = {};
  /// The steps that a tile takes between exchanges with its neighbours.
  std::optional<Index> depth = {};
  RunOptions run = {};
};

/// A dry run leaves `fields` empty.
struct StencilResult {
  struct Field {
    std::string name;
    double min = 0;
    double max = 0;
    double sum = 0;
  };

  RunReport run;
  std::vector<Index> shape;
  std::vector<Index> tile;
  Index depth = 0;
  Index cells = 0;
  std::vector<Field> fields;
  Index steps = 0;        ///< Those that were taken. A dry run gives the most.
  bool may_stop = false;  ///< The program has a `stop`,
  bool stopped = false;   ///< whose condition held after the last of the steps.
};

/// The fields and the records have the same bits at any budget, tile, depth and count of threads.
StencilResult run_stencil(Runtime& runtime, const TextInput& program,
                          const StencilOptions& options);

struct StencilOutline {
  double cell_updates = 0;  ///< Cells times steps.
  std::vector<std::string> fields;
  double field_bytes = 0;  ///< Of all those.
};

/// Checks the program against its inputs, and plans nothing.
StencilOutline outline_stencil(Runtime& runtime, const TextInput& program,
                               const StencilOptions& options);

}  // namespace outcore
