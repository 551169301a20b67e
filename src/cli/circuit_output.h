/// A circuit's tables, which may be far longer than any other result.
#pragma once

#include <cstdio>
#include <string>

#include "outcore/circuit.h"

namespace outcore::cli {

/// Histograms and values, cut short for a terminal.
std::string format_tables(const CircuitResult& result);

/// Writes `json`, filling in its empty objects "counts", "top" and "amplitudes" on the way.
void print_with_tables(std::FILE* file, std::string_view json, const CircuitResult& result);

}  // namespace outcore::cli
