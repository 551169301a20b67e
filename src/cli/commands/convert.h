#pragma once

#include "cli/command.h"
#include "cli/graph_options.h"

namespace outcore::cli {

struct ConvertCommand : Workload<RunReport> {
  std::vector<Input> files;
  GraphOptions own;
  std::string folder;

  Help help() const override {
    return {"convert", "Parse and sort a sparse matrix or a graph, once", "edges.txt.gz -o graph"};
  }

  std::vector<Option> options() override {
    std::vector<Option> all = options_of_graph_files(files, own);
    all.push_back(
        required(option("-o,--output", "DIR", folder, path, "A folder for its CSR arrays")));
    return all;
  }

  RunReport compute(Runtime& runtime, const RunOptions& run) const override {
    return convert(runtime, files, folder, own.undirected, run, own.input);
  }

  Account account(bool is_dry) const override {
    return {.headline = fmt::format("{} {} entries of a {} x {} matrix",
                                    is_dry ? "Would convert about" : "Converted",
                                    result->sparse->nonzeros, result->size.rows, result->size.cols),
            .output = folder};
  }
};

inline const Listed<ConvertCommand> convert_command;

}  // namespace outcore::cli
