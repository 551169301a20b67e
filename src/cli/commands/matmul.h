#pragma once

#include "cli/command.h"
#include "outcore/matmul.h"

namespace outcore::cli {

struct MatmulCommand : Workload<RunReport> {
  std::optional<Input> a;
  std::optional<Input> b;
  std::optional<Output> output;

  Help help() const override {
    return {"matmul", "Multiply two matrices", "A.npy B.npy -o C.npy --memory 2G"};
  }

  std::vector<Option> options() override {
    return {required(option("A", "FILE", a, path, matrix_input_help)),
            required(option("B", "FILE", b, path, matrix_input_help)),
            required(option("-o,--output", "FILE", output, path, matrix_output_help))};
  }

  bool is_large(job::Glance& glance) const override {
    return glance.is_large_pair(*a, b, {}, &MatrixFile::is_sparse);
  }

  RunReport compute(Runtime& runtime, const RunOptions& run) const override {
    return matmul(runtime, *a, *b, *output, run);
  }

  Account account(bool is_dry) const override {
    return {.headline =
                fmt::format("{} a {} x {} product, {}", is_dry ? "Would write" : "Wrote",
                            result->size.rows, result->size.cols, job::describe(result->scalar)),
            .output = name_of(output)};
  }
};

inline const Listed<MatmulCommand> matmul_command;

}  // namespace outcore::cli
