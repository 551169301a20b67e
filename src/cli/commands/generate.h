#pragma once

#include "cli/command.h"
#include "cli/scan_options.h"
#include "runtime/processors.h"
#include "workloads/dense/generate.h"
#include "workloads/sparse/examples/generate.h"
#include "workloads/tomography/phantom.h"

namespace outcore::cli {

struct GenerateCommand : Workload<GeneratedSparse> {
  enum class Kind : std::uint8_t { spd, general, poisson3d, rmat, phantom };

  static constexpr const char* of_phantoms = "Options of phantom";

  Kind kind = Kind::general;
  Index size = 0;
  std::string output;
  std::uint64_t seed = 0;
  std::optional<Index> views;
  ScanGeometry geometry;

  Help help() const override {
    return {"generate", "Write an example matrix, graph or CT scan", "spd 20000 -o A.npy"};
  }

  std::vector<Option> options() override {
    std::vector<Option> all{
        required(option("KIND", "spd|general|poisson3d|rmat|phantom", kind,
                        one_of<Kind>(std::array{"spd", "general", "poisson3d", "rmat", "phantom"}),
                        "Dense and positive definite, or general; the Laplacian on a cube; a Graph "
                        "500 graph; the projections of a head")),
        required(option("SIZE", "N", size, number<Index>(1),
                        "The order of the matrix, the side of the cube or of the detector, or the "
                        "log2 of the vertex count")),
        required(option("-o,--output", "FILE", output, path,
                        fmt::format("{}. If sparse, also .npz, .txt, .tsv, .csv, .el or .edges. "
                                    "For a phantom, .npy, .zarr, .h5, .nc or a folder",
                                    matrix_output_help))),
        option("--seed", "N", seed, number<std::uint64_t>(0), "By default 0"),
        in_group(of_phantoms,
                 option("--views", "N", views, number<Index>(2), "By default 1.5 times SIZE"))};
    for (const Option& each : options_of_scans(geometry, "the middle column"))
      all.push_back(in_group(of_phantoms, each));
    return all;
  }

  bool is_sparse() const { return kind == Kind::poisson3d || kind == Kind::rmat; }

  GeneratedSparse compute(Runtime& runtime, const RunOptions& run) const override {
    const KeepProcessors keep(runtime);
    if (kind == Kind::phantom)
      return {generate_phantom(runtime, size, views, geometry, output, run)};
    for (const Option& each : given) {
      if (each.group == of_phantoms)
        throw Error(ErrorKind::bad_input, each.name + " is only for a phantom");
    }
    if (is_sparse()) {
      const auto example = kind == Kind::rmat ? SparseExample::rmat : SparseExample::poisson3d;
      return generate(runtime, example, size, seed, output, run);
    }
    const auto matrix = kind == Kind::spd ? RandomMatrix::spd : RandomMatrix::general;
    return {generate(runtime, matrix, size, seed, output, run)};
  }

  Account account(bool is_dry) const override {
    const auto [rows, cols] = result->run.size;
    const std::string written =
        kind == Kind::phantom ? fmt::format("{} views of {} x {} pixels", rows / size, size, size)
        : is_sparse() ? fmt::format("{} entries of a {} x {} matrix", result->entries, rows, cols)
                      : fmt::format("a {} x {} random matrix", rows, cols);
    return {.headline = fmt::format("{} {}, {}", is_dry ? "Would write" : "Wrote", written,
                                    job::describe(result->run.scalar)),
            .output = output};
  }

  void add_json(Json& summary, bool /*is_dry*/) const override {
    if (is_sparse()) summary["result"]["entries"] = result->entries;
    if (kind == Kind::phantom)
      summary["result"]["shape"] = {result->run.size.rows / size, size, size};
  }
};

inline const Listed<GenerateCommand> generate_command;

}  // namespace outcore::cli
