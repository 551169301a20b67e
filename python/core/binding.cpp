#include "binding.h"

#include "outcore/machine.h"

namespace outcore::python {
namespace {

void measure_here(const Options& options) try {
  measure_machine(options);
} catch (const Error& error) {
  // Otherwise predictions stay nominal, and say so.
  if (error.kind() == ErrorKind::interrupted) throw;
}

/// `identity` holds the values of the keywords as text, by the names of the command's options.
Checkpoints checkpoints_of(const Keywords& keywords, const std::string& command,
                           std::vector<cli::Option> options) {
  Checkpoints checkpoints{.job = command};
  keywords.read<std::string>("checkpoint", checkpoints.folder);
  keywords.read_real("checkpoint_every", checkpoints.every_seconds);
  auto identity = *keywords.find<std::map<std::string, std::vector<std::string>>>("identity");
  options.insert(options.end(), {{"--precision"}, {"--tile"}});
  for (const cli::Option& option : options) {
    const std::string name = option.name.substr(option.name.find(',') + 1);
    checkpoints.job += job::identity_line(name, identity[name]);
  }
  return checkpoints;
}

}  // namespace

py::dict run_job(Session& session, job::Job& job, const ListOptions& options,
                 const Keywords& keywords) {
  job::Settings settings;
  settings.runtime = session.options();
  settings.display = session.display();
  settings.measure = measure_here;
  keywords.read<std::string>("command", settings.command);
  keywords.read<std::string>("title", settings.title);
  keywords.read_text("precision", settings.run.precision,
                     [&job](const std::string& text) { return cli::read_precision(text, job); });
  keywords.read_count("tile", settings.run.tile, 1);
  keywords.read<std::string>("trace", settings.trace);
  keywords.read<std::string>("report", settings.report);
  settings.is_report_unasked = keywords.is_set("is_report_unasked");
  settings.run.dry_run = keywords.is_set("dry_run");
  settings.sweep = keywords.is_set("sweep");
  settings.wants_statistics = keywords.is_set("wants_summary");
  if (keywords.is_set("checkpoint") && !settings.run.dry_run)
    settings.runtime.checkpoints = checkpoints_of(keywords, settings.command, options());

  Options& own = settings.runtime;
  // Even a forecast for GPUs would take about as long as such a job.
  if (keywords.is_set("is_brief") && own.device == "auto" && own.gpus == 0 && own.emulate.empty())
    own.device = "cpu";

  const job::Outcome outcome =
      session.run_job(job, settings, keywords.is_set("keeps_runtime"),
                      keywords.is_set("is_brief") ? Session::Length::brief : Session::Length::any);
  py::list warnings;
  for (const std::string& warning : outcome.warnings) warnings.append(py::bytes(warning));
  if (!outcome.late_failure.empty()) warnings.append(py::bytes(outcome.late_failure));
  std::string summary;
  if (settings.wants_statistics)
    job::write_json(job, settings, outcome, [&](std::string_view text) { summary += text; });
  return py::dict(py::arg("warnings") = warnings, py::arg("summary") = py::bytes(summary),
                  py::arg("budget") = outcome.budget);
}

}  // namespace outcore::python
