/// Time stepping on a grid, from a file in the language of docs/stencil-language.md.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "outcore/workload.h"

namespace outcore {

struct StencilOptions {
  using Files = std::vector<std::pair<std::string, std::filesystem::path>>;

  Index steps = 0;
  Index first_step = 0;
  /// Params' names, each with a constant expression.
  std::vector<std::pair<std::string, std::string>> settings = {};
  Files inputs = {};
  Files outputs = {};
  /// Also saves the fields among `outputs` whenever the count of steps is a multiple of this.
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
};

/// The fields have the same bits at any budget, tile, depth and count of threads.
StencilResult run_stencil(Runtime& runtime, const std::filesystem::path& program,
                          const StencilOptions& options);

}  // namespace outcore
