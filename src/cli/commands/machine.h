#pragma once

#include "cli/command.h"
#include "outcore/machine.h"
#include "support/duration.h"

namespace outcore::cli {

struct MachineCommand : Command {
  std::string output;
  MeasuredMachine machine;

  Help help() const override {
    return {"machine", "Measure this machine, for predictions", "-o machine.json"};
  }

  std::vector<Option> options() override {
    return {option("-o,--output", "FILE", output, path, "A JSON file, for --machine")};
  }

  void execute(const job::Settings& settings, job::Outcome& outcome) override {
    if (!job::leads(settings.runtime)) return;
    const Stopwatch watch;
    outcome.budget = settings.runtime.memory.value_or(0);
    machine = measure_machine(settings.runtime, output);
    outcome.warnings = machine.warnings;
    outcome.total_seconds = watch.seconds();
  }

  std::string format_summary(const job::Settings& /*settings*/,
                             const job::Outcome& /*outcome*/) const override {
    return machine.summary +
           labelled("output", output.empty() ? "none: give -o FILE for a machine file" : output);
  }

  void write_json(const job::Settings& settings, const job::Outcome& outcome,
                  const job::WriteText& write) const override {
    Json summary = job::start_json(settings);
    summary.update({{"result", Json::parse(machine.json)},
                    {"warnings", outcome.warnings},
                    {"time", {{"total_s", outcome.total_seconds}}}});
    write(job::format_json(summary) + "\n");
  }
};

inline const Listed<MachineCommand> machine_command;

}  // namespace outcore::cli
