/// What a command did, for people and for scripts.
#pragma once

#include <cstdio>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "outcore/machine.h"
#include "outcore/shortest_paths.h"
#include "outcore/sweep.h"

namespace outcore::cli {

struct Outcome {
  RunReport run;
  std::optional<SolveResult> solve;
  std::optional<ApspResult> paths;
  std::optional<GraphResult> graph;
  std::optional<StencilResult> stencil;
  std::optional<CircuitResult> circuit;
  std::optional<GeneratedSparse> example;
  std::optional<MeasuredMachine>
      machine;  ///< With this, only `total_seconds` and `warnings` are set.
  Sweep sweep;
  std::string speeds;     ///< Whose speeds the predictions rest on.
  Statistics statistics;  ///< Measured, or in a dry run planned.
  std::uint64_t budget = 0;
  int ranks = 1;
  double total_seconds = 0;
  std::vector<std::string> warnings;
  /// Why a report or a trace is missing. The result and the other outputs are whole.
  std::string late_failure;
};

/// As the option spells it.
const char* name_of(Method method);

std::string format_summary(const Arguments& arguments, const Outcome& outcome);

void print_json(std::FILE* file, const Arguments& arguments, const Outcome& outcome);
std::string format_json(const Arguments& arguments, const std::exception& failure,
                        std::uint64_t budget);

}  // namespace outcore::cli
