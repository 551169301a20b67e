/// The cases of the check that a GPU passes on its first use. See `runtime/gpu_check.h`.
///
/// A new family of kernels adds a function here and a row to `gpu_cases`, and every GPU is then
/// checked again. A case should take milliseconds and a few MiB. Its sizes should be ragged, and
/// span several tiles, so that all of the family's kernels run.

#include <fmt/core.h>

#include <cstring>

#include "outcore/outcore.h"
#include "probe/probes.h"
#include "support/parts.h"
#include "workloads/dense/scalars.h"

namespace outcore::probe {
namespace {

using Numbers = std::vector<double>;

/// From -1 to 1.
Numbers random_numbers(Index count, std::uint64_t seed) {
  Numbers numbers(static_cast<std::size_t>(count));
  for (std::size_t n = 0; n < numbers.size(); ++n) numbers[n] = dense::random_at(seed, n);
  return numbers;
}

template <class T>
std::shared_ptr<ArraySource> source_of(const std::vector<T>& values, std::vector<Index> shape) {
  return memory_source({"the case", std::move(shape), scalar_of<T>()}, values.data());
}

/// Appends the result of `workload(output)`, which is in double precision, to `results`.
template <class Workload>
void collect(Numbers& results, const Workload& workload) {
  Numbers own;
  workload(Output([&own](const ArrayInfo& info) {
    own.resize(product_of(info.shape) * bytes_of(info.scalar) / sizeof(double));
    return memory_sink(info, own.data());
  }));
  results.insert(results.end(), own.begin(), own.end());
}

/// Solves by Cholesky, and by LU with the rows in reverse, so that it must pivot. The results hold
/// the determinants too, since a solve that distrusts its factors refines its solution.
Numbers dense_case(Runtime& runtime) {
  constexpr Index order = 100;
  const Numbers random = random_numbers(order * order, 1);
  const Numbers b = random_numbers(order * 3, 2);
  Numbers results;
  for (const Method method : {Method::cholesky, Method::lu}) {
    Numbers a(random.size());
    for (Index i = 0; i < order; ++i) {
      const Index row = method == Method::lu ? order - 1 - i : i;
      for (Index j = 0; j < order; ++j) {
        a[row * order + j] =
            (random[i * order + j] + random[j * order + i]) / order + (i == j ? 1 : 0);
      }
    }
    collect(results, [&](const Output& x) {
      results.push_back(solve(runtime, source_of(a, {order, order}),
                              {source_of(b, {order, 3}), x, method, {.tile = 40}})
                            .log_abs_det);
    });
  }
  return results;
}

Numbers min_plus_case(Runtime& runtime) {
  constexpr Index vertices = 150;
  Numbers lengths = random_numbers(vertices * vertices, 3);
  for (double& length : lengths) length = 1.001 + length;
  Numbers results;
  collect(results, [&](const Output& distances) {
    apsp(runtime, source_of(lengths, {vertices, vertices}),
         {.output = distances, .run = {.tile = 70}});
  });
  return results;
}

/// CG on a symmetric matrix with two entries on each side of its diagonal.
Numbers sparse_case(Runtime& runtime) {
  constexpr Index order = 1500;
  std::vector<Index> rows;
  std::vector<Index> columns;
  Numbers values;
  for (Index row = 0; row < order; ++row) {
    for (const Index offset : {0, 1, -1, 611, -611}) {
      rows.push_back(row);
      columns.push_back((row + offset + order) % order);
      values.push_back(offset == 0 ? 9.0 + static_cast<double>(row % 3) : -1.0);
    }
  }
  const std::vector<Index> entries{std::ssize(values)};
  const SparseArrays a{"the case",
                       SparseArrays::Format::coo,
                       {order, order},
                       source_of(values, entries),
                       source_of(columns, entries),
                       source_of(rows, entries)};
  const Numbers b = random_numbers(order, 4);
  Numbers results;
  collect(results, [&](const Output& x) {
    solve(runtime, a,
          {source_of(b, {order}),
           x,
           Method::cg,
           {.tile = 700},
           IterationOptions{.tolerance = 1e-12, .max_iterations = 50}});
  });
  return results;
}

Numbers gate_case(Runtime& runtime) {
  constexpr int qubits = 14;
  std::string text = fmt::format("OPENQASM 2.0;\ninclude \"qelib1.inc\";\nqreg q[{}];\n", qubits);
  for (int layer = 1; layer <= 2; ++layer) {
    for (int n = 0; n < qubits; ++n) {
      text += fmt::format("u3({0}, 0.{1}, 1) q[{1}];\ncx q[{1}], q[{2}];\nrz(0.{1}) q[{2}];\n",
                          layer, n, (n + 2 * layer + 1) % qubits);
    }
  }
  Numbers results;
  collect(results, [&](const Output& state) {
    run_circuit(runtime, TextInput::of("the case", text),
                {.seed = 1, .state = state, .run = {.tile = qubits - 2}});
  });
  return results;
}

/// FDK of random projections, which is in single precision.
Numbers back_projection_case(Runtime& runtime) {
  const std::vector<Index> shape{21, 37, 45};
  const Numbers scan = random_numbers(product_of(shape), 6);
  std::vector<float> volume;
  const Output output([&volume](const ArrayInfo& info) {
    volume.resize(product_of(info.shape));
    return memory_sink(info, volume.data());
  });
  reconstruct(
      runtime, source_of(scan, shape), output,
      {.geometry = ScanGeometry{.source_distance = 100, .detector_distance = 150, .center = 20.3},
       .line_integrals = true,
       .run = {.tile = 8}});
  return {volume.begin(), volume.end()};
}

constexpr Extent stencil_grid{45, 70};
constexpr Index stencil_steps = 5;

Numbers stencil_case(Runtime& runtime) {
  const std::string text = fmt::format(
      "grid {}, {} f64\nfield u = 0\nstage [1:-1, 1:-1] {{\n"
      "  u' = 0.4 * u + 0.1 * u[-1,0] + 0.2 * u[1,0] + 0.25 * u[0,-1] + 0.05 * u[0,1]\n}}\n",
      stencil_grid.rows, stencil_grid.cols);
  const Numbers start = random_numbers(stencil_grid.rows * stencil_grid.cols, 5);
  Numbers results;
  collect(results, [&](const Output& end) {
    run_stencil(runtime, TextInput::of("the case", text),
                {.steps = stencil_steps,
                 .inputs = {{"u", source_of(start, {stencil_grid.rows, stencil_grid.cols})}},
                 .outputs = {{"u", end}},
                 .depth = 3,
                 .run = {.tile = 32}});
  });
  return results;
}

/// The CPU's own stencil kernels need a C++ compiler, which a machine with a GPU may lack.
Numbers stencil_by_loops() {
  const auto [rows, cols] = stencil_grid;
  Numbers u = random_numbers(rows * cols, 5);
  for (Index step = 0; step < stencil_steps; ++step) {
    const Numbers old = u;
    for (Index i = 1; i < rows - 1; ++i) {
      for (Index n = i * cols + 1; n < (i + 1) * cols - 1; ++n) {
        u[n] = 0.4 * old[n] + 0.1 * old[n - cols] + 0.2 * old[n + cols] + 0.25 * old[n - 1] +
               0.05 * old[n + 1];
      }
    }
  }
  return u;
}

constexpr std::array gpu_cases{
    GpuCase{"dense", dense_case, 1e-11},
    GpuCase{"min-plus", min_plus_case, 1e-13},
    GpuCase{"sparse", sparse_case, 1e-9},
    GpuCase{"gate", gate_case, 1e-11},
    GpuCase{"back-projection", back_projection_case, 1e-3},
    GpuCase{"stencil", stencil_case, 1e-13, stencil_by_loops},
};

bool offer_probes() noexcept {
  GpuProbes& probes = gpu_probes();
  probes.cases.insert(probes.cases.begin(), gpu_cases.begin(), gpu_cases.end());
  probes.measure = probe_gpus;
  probes.bytes_to_measure = bytes_to_probe_a_gpu;
  return true;
}

}  // namespace

/// Nothing calls into this file. So CMakeLists.txt has the linker ask for this name.
extern "C" const bool outcore_has_gpu_probes = offer_probes();

}  // namespace outcore::probe
