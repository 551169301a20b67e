#pragma once

#include "cli/command.h"
#include "outcore/stencil.h"

namespace outcore::cli {

struct StencilCommand : Workload<StencilResult> {
  std::optional<TextInput> program;
  StencilOptions own;

  Help help() const override {
    return {"stencil", "Take time steps on a grid",
            "heat.stencil --steps 1000 --in u=start.npy --out u=end.npy --memory 2G"};
  }

  std::vector<Option> options() override {
    return {
        required(option("FILE", "FILE", program, path, "One time step, in the stencil language")),
        required(option("--steps", "N", own.steps, number<Index>(0),
                        "How many steps to take, unless stop ends the run")),
        pairs("--set", "NAME=VALUE", own.settings, "Another value for a param"),
        pairs("--in", "NAME=FILE", own.inputs,
              "A .npy, Zarr or HDF5 file for an input, a field, frames, a series or points"),
        pairs("--out", "NAME=FILE", own.outputs,
              "A .npy, .zarr, .h5 or .nc file for a field or a record; for a field also .vti or "
              ".png"),
        option("--every", "N", own.every, number<Index>(1),
               "Also save the fields every N steps, as u_000100.npy"),
        option("--first-step", "N", own.first_step, number<Index>(0),
               "The value of step at the start, to continue a run"),
        option("--depth", "N", own.depth, number<Index>(1),
               "Steps between the tiles' exchanges. By default, chosen with the tiles")};
  }

  bool is_large(job::Glance& glance) const override {
    // A step does little with each cell, and a dense command much with each element.
    constexpr double updates_per_element = 256;
    return outline_stencil(glance.runtime(), *program, own).cell_updates >=
           job::Glance::many_elements * updates_per_element;
  }

  StencilResult compute(Runtime& runtime, const RunOptions& run) const override {
    StencilOptions options = own;
    options.run = run;
    return run_stencil(runtime, *program, options);
  }

  Account account(bool is_dry) const override {
    Account account{
        .headline = fmt::format("{} {} on {} cells, {}",
                                !is_dry            ? "Took"
                                : result->may_stop ? "Would take at most"
                                                   : "Would take",
                                counted(result->steps, "step"), fmt::join(result->shape, " x "),
                                job::describe(result->run.scalar)),
        .tile = fmt::format("{}, {} deep", fmt::join(result->tile, " x "),
                            counted(result->depth, "step"))};
    if (result->may_stop && !is_dry) {
      account.results += labelled(
          "stop", result->stopped ? fmt::format("the condition held after step {}, counted from 0",
                                                own.first_step + result->steps - 1)
                                  : "the condition never held");
    }
    for (const auto& [name, min, max, sum] : result->fields) {
      account.results +=
          labelled(name + " ", fmt::format("from {:.7g} to {:.7g}, sum {:.10g}", min, max, sum));
    }
    for (const auto& [name, output] : own.outputs)
      account.output += (account.output.empty() ? "" : ", ") + name_of(output);
    if (own.every) account.output += fmt::format(", and snapshots every {} steps", *own.every);
    if (own.outputs.empty()) account.output = "none: give --out FIELD=FILE to keep a field";
    return account;
  }

  void add_json(Json& summary, bool /*is_dry*/) const override {
    Json fields = Json::object();
    for (const auto& [name, min, max, sum] : result->fields)
      fields[name] = {{"min", min}, {"max", max}, {"sum", sum}};
    summary["result"] = {{"steps", result->steps},
                         {"stopped", result->stopped},
                         {"cells", result->cells},
                         {"shape", result->shape},
                         {"dtype", outcore::name_of(result->run.scalar)},
                         {"fields", fields}};
    summary["plan"].update({{"tile", result->tile}, {"depth", result->depth}});
  }
};

inline const Listed<StencilCommand> stencil_command;

}  // namespace outcore::cli
