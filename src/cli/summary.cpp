#include <fmt/core.h>

#include "cli/outcome.h"
#include "cli/progress_bar.h"

namespace outcore::cli {
namespace {

std::string describe(Scalar scalar) {
  if (scalar == Scalar::float32) return "single precision";
  if (scalar == Scalar::float64) return "double precision";
  return scalar == Scalar::complex64 ? "complex single precision" : "complex double precision";
}

std::string headline(const Arguments& arguments, const Outcome& outcome) {
  const bool dry = arguments.run.dry_run;
  const auto [rows, cols] = outcome.run.size;
  std::string text;
  if (outcome.solve) {
    text = fmt::format("{} {} equations{} by {}", dry ? "Would solve" : "Solved", rows,
                       cols == 1 ? "" : fmt::format(" with {} right-hand sides", cols),
                       outcome.solve->method == Method::lu ? "LU" : "Cholesky");
  } else {
    text = fmt::format("{} a {} x {} {}", dry ? "Would write" : "Wrote", rows, cols,
                       arguments.command == "matmul" ? "product" : "random matrix");
  }
  text += ", " + describe(outcome.run.scalar);
  return dry ? text : text + ", in " + format_duration(outcome.total_seconds);
}

std::string sign_text(std::complex<double> sign) {
  if (sign.imag() == 0) return sign.real() < 0 ? "-" : "+";
  return fmt::format("{:.6f}{:+.6f}i", sign.real(), sign.imag());
}

}  // namespace

std::string format_summary(const Arguments& arguments, const Outcome& outcome) {
  std::string text = headline(arguments, outcome) + "\n";
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("  {:<16}{}\n", label, value);
  };
  const bool dry = arguments.run.dry_run;
  if (outcome.solve && !dry) {
    const SolveResult& result = *outcome.solve;
    line("backward error", fmt::format("{:.1e}", result.backward_error));
    line("condition", fmt::format("about {:.1e}", 1 / result.rcond));
    line("log|det|",
         fmt::format("{:.10g}, sign {}", result.log_abs_det, sign_text(result.det_sign)));
  }
  const Statistics& statistics = outcome.statistics;
  const Traffic& traffic = statistics.traffic;
  line("memory", fmt::format("{} {} of {} (least budget {})", dry ? "at most" : "peak",
                             format_size(statistics.peak_bytes), format_size(outcome.budget),
                             format_size(outcome.run.least_memory)));
  line("disk",
       fmt::format(
           "{} read, {} written, {} scratch{}", format_size(traffic.disk_read),
           format_size(traffic.disk_write),
           statistics.scratch_bytes > 0 ? format_size(statistics.scratch_bytes) + " of" : "no",
           statistics.estimated ? " (text is estimated)" : ""));
  if (traffic.to_device + traffic.from_device > 0) {
    line("devices", fmt::format("{} in, {} out", format_size(traffic.to_device),
                                format_size(traffic.from_device)));
  }
  line("work", fmt::format("{} tasks, tiles of {} x {}, {} thread{}", statistics.tasks,
                           outcome.run.tile.rows, outcome.run.tile.cols, statistics.workers,
                           statistics.workers == 1 ? "" : "s"));
  if (dry && outcome.solve && outcome.solve->method != Method::lu &&
      arguments.method == Method::automatic) {
    line("note", "LU follows if Cholesky fails; --method lu shows its costs");
  }
  line("output", arguments.output.value_or("none: give -o FILE to keep the solution"));
  return text;
}

}  // namespace outcore::cli
