/// `outcore.reconstruct`.

#include "cli/commands/reconstruct.h"

#include "binding.h"

namespace outcore::python {
namespace {

void read_scan_geometry(const Keywords& keywords, ScanGeometry& geometry) {
  keywords.read_real("source_distance", geometry.source_distance);
  keywords.read_real("detector_distance", geometry.detector_distance);
  keywords.read_real("pixel", geometry.pixel);
  keywords.read_real("center", geometry.center);
  keywords.read_real("center_row", geometry.center_row);
  keywords.read<Input>("angles", geometry.angles);
  geometry.radians = keywords.is_set("radians");
  keywords.read_real("arc", geometry.arc);
}

py::dict call_reconstruct(Session& session, const Keywords& keywords) {
  using Command = cli::ReconstructCommand;
  Command job;
  ReconstructOptions& own = job.own;
  keywords.read<Input>("scan", job.scan);
  keywords.read<Output>("out", job.output);
  read_scan_geometry(keywords, own.geometry);
  keywords.read<Input>("flat", own.flat);
  keywords.read<Input>("dark", own.dark);
  keywords.read_real("flat_level", own.flat_level);
  own.line_integrals = keywords.is_set("line_integrals");
  own.remove_rings = keywords.is_set("remove_rings");
  own.truncated = keywords.is_set("truncated");
  keywords.read_text("method", own.method, cli::one_of<ReconstructMethod>(Command::method_names));
  keywords.read_text("filter", own.filter, cli::one_of<RampFilter>(Command::filter_names));
  keywords.read_count("iterations", own.iterations, 1);
  keywords.read_count("size", own.size, 1);
  keywords.read_real("voxel", own.voxel);
  keywords.read_text("slices", own.slices, Command::parse_slices);
  return run_job(session, job, keywords);
}

void bind_reconstruct(py::module_& module) { module.def("reconstruct", call_reconstruct); }
const Binding reconstruct_binding(bind_reconstruct);

}  // namespace
}  // namespace outcore::python
