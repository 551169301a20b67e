#include "cli/job_size.h"

#include <cmath>

#include "outcore/error.h"
#include "runtime/files.h"
#include "runtime/sparse_file.h"
#include "workloads/common/methods.h"

namespace outcore::cli {
namespace {

Options options_for_a_look(const Arguments& arguments) {
  const Options& given = arguments.runtime;
  return {.whole_process = given.whole_process,
          .device = "cpu",
          .stop = given.stop,
          .alone = true,
          .lent = given.lent};
}

bool is_large_circuit(const Arguments& arguments) try {
  Options limited = options_for_a_look(arguments);
  limited.memory = arguments.runtime.memory;
  Runtime reader(limited);
  CircuitOptions options = arguments.circuit;
  options.run = arguments.run;
  const CircuitOutline outline = outline_circuit(reader, arguments.a, options);
  return static_cast<double>(outline.gates) * std::exp2(outline.simulated_qubits) >= 0x1p37;
} catch (const BudgetError&) {
  return false;  // The run itself reports that, with its budget.
}

bool is_much_to_read(const Options& options, const GraphFiles& files) {
  constexpr std::uintmax_t least_bytes = 256U << 20U;
  std::uintmax_t bytes = 0;
  std::error_code error;
  for (const std::filesystem::path& path : files) {
    if (const auto lent = options.lent ? options.lent(path) : std::nullopt) bytes += lent->bytes;
    const bool folder = std::filesystem::is_directory(path, error);
    const std::uintmax_t size =
        std::filesystem::file_size(folder ? path / "indices.npy" : path, error);
    if (!error) bytes += size;
  }
  return bytes >= least_bytes;
}

}  // namespace

bool is_large(const Arguments& arguments) {
  constexpr double least_elements = 4096.0 * 4096.0;
  const auto elements = [](Extent size) {
    return static_cast<double>(size.rows) * static_cast<double>(size.cols);
  };
  // Nothing is chosen for a random matrix that is worth seconds of measuring.
  if (arguments.command == "generate" || arguments.command == "convert") return false;
  if (arguments.command == "circuit") return is_large_circuit(arguments);
  Runtime headers(options_for_a_look(arguments));
  if (arguments.command == "stencil") {
    // A step does little with each cell, and a dense command much with each element.
    constexpr double updates_per_element = 256;
    return outline_stencil(headers, arguments.a, arguments.stencil).cell_updates >=
           least_elements * updates_per_element;
  }
  if (arguments.command == "graph") {
    if (is_much_to_read(arguments.runtime, arguments.files)) return true;
    if (arguments.algorithm != Algorithm::apsp) return false;
    const auto& lent = arguments.runtime.lent;
    const bool described =
        !std::filesystem::exists(arguments.files[0]) && !(lent && lent(arguments.files[0]));
    return elements(described ? headers.open(arguments.files[0]).size()
                              : SparseFile(headers, arguments.files, SparseRole::graph,
                                           EntryValues::lengths, arguments.graph.input)
                                    .outline()
                                    .size) >= least_elements;
  }
  const MatrixFile a = open_matrix(headers, arguments.a, {.square = arguments.command == "solve"});
  const bool stays_sparse =
      arguments.command == "matmul" ? a.is_sparse() : will_iterate(arguments.method, a);
  if (stays_sparse)
    return is_much_to_read(arguments.runtime, {arguments.a, arguments.b.value_or("")});
  const double in_a = elements(a.size());
  const ExpectedShape of_b{.rows = a.dimensions() == 1 ? a.size().rows : a.size().cols};
  return in_a + (arguments.b ? elements(open_matrix(headers, *arguments.b, of_b).size()) : 0) >=
         least_elements;
}

}  // namespace outcore::cli
