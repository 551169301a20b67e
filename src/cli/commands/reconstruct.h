#pragma once

#include "cli/command.h"
#include "cli/scan_options.h"

namespace outcore::cli {

struct ReconstructCommand : Workload<ReconstructResult> {
  static constexpr std::array method_names{"fbp", "sirt", "cgls"};
  static constexpr std::array filter_names{"ramp", "shepp-logan", "cosine", "hamming", "hann"};

  std::optional<Input> scan;
  std::optional<Output> output;
  ReconstructOptions own;

  static std::pair<Index, Index> parse_slices(std::string_view text) {
    const std::size_t colon = text.find(':');
    const auto first = parse_number<std::int32_t>(text.substr(0, colon));
    if (first && colon == std::string_view::npos) return {*first, Index{*first} + 1};
    const auto end = parse_number<std::int32_t>(text.substr(colon + 1));
    if (first && end) return {*first, *end};
    throw Error(ErrorKind::bad_input,
                fmt::format("\"{}\" is not a slice such as 100, or a range such as 100:108", text));
  }

  Help help() const override {
    return {"reconstruct", "Reconstruct a volume from a CT scan",
            "scan.h5 -o volume.zarr --memory 2G"};
  }

  std::vector<Option> options() override {
    std::vector<Option> all{
        required(option("SCAN", "FILE", scan, path,
                        "Projections of the shape (views, rows, columns): Data Exchange or other "
                        "HDF5, a folder of TIFF files, Zarr or .npy")),
        required(option("-o,--output", "FILE", output, path,
                        "A .npy, .zarr, .h5 or .nc file, a folder for TIFF files, or for one slice "
                        "a .png or .tif file")),
        option("--method", "fbp|sirt|cgls", own.method, one_of<ReconstructMethod>(method_names),
               "By default fbp: filtered back-projection, which for a cone is FDK"),
        option("--filter", "NAME", own.filter, one_of<RampFilter>(filter_names),
               "For fbp, from sharp to smooth: ramp (the default), shepp-logan, cosine, hamming or "
               "hann"),
        flag("--truncated", own.truncated, "For fbp: the object is wider than the detector"),
        option("--iterations", "N", own.iterations, number<Index>(1),
               "By default 100 for sirt, and 20 for cgls"),
        option("--size", "N", own.size, number<Index>(1),
               "The side of a slice in voxels. By default it holds all that the detector sees"),
        option("--voxel", "V", own.voxel, real,
               "The side of a voxel. By default a pixel, as seen at the axis"),
        option("--slices", "FIRST[:END]", own.slices, parse_slices,
               "Only this slice, or those from FIRST up to but without END"),
        option("--flat", "FILE", own.flat, path, "Images without the object"),
        option("--dark", "FILE", own.dark, path, "Images without the beam"),
        option("--flat-level", "COUNT", own.flat_level, real,
               "In place of --flat: what every pixel counts without the object"),
        flag("--line-integrals", own.line_integrals,
             "The projections need no flat field and no logarithm, however they look"),
        flag("--remove-rings", own.remove_rings, "Take out the rings that faulty pixels leave")};
    for (const Option& each : options_of_scans(own.geometry, "it is found")) all.push_back(each);
    return all;
  }

  void log_to(const job::Display& display) override { own.log = display.log_of("residual", true); }
  bool is_quick_to_predict(const RunReport& report) const override {
    return report.planned.tasks < 20'000;
  }

  ReconstructResult compute(Runtime& runtime, const RunOptions& run) const override {
    ReconstructOptions options = own;
    options.run = run;
    return reconstruct(runtime, *scan, *output, options);
  }

  const char* method_name() const { return method_names[static_cast<std::size_t>(own.method)]; }

  Account account(bool is_dry) const override {
    Account account{
        .headline = fmt::format("{} {} voxels from {} by {}, {}",
                                is_dry ? "Would reconstruct" : "Reconstructed",
                                fmt::join(result->shape, " x "), counted(result->views, "view"),
                                method_name(), job::describe(result->run.scalar)),
        .output = name_of(output),
        .tile = fmt::format("{}", fmt::join(result->tile, " x "))};
    const char* origin = own.geometry.center       ? "given"
                         : result->is_center_found ? "found"
                                                   : "assumed";
    account.results = labelled("center", fmt::format("column {:g} ({})", result->center, origin)) +
                      labelled("voxel", fmt::format("{:g}", result->voxel));
    if (result->iterations > 0) {
      account.results +=
          labelled("residual", fmt::format("{:.3g} after {}", result->residual,
                                           counted(result->iterations, "iteration")));
    }
    return account;
  }

  void add_json(Json& summary, bool /*is_dry*/) const override {
    summary["result"] = {
        {"shape", result->shape},   {"dtype", outcore::name_of(result->run.scalar)},
        {"center", result->center}, {"method", method_name()},
        {"views", result->views},   {"first_slice", result->first_slice},
        {"voxel", result->voxel}};
    if (result->iterations > 0) summary["result"]["iterations"] = result->iterations;
    if (result->iterations > 0) summary["result"]["residual"] = result->residual;
    summary["plan"]["tile"] = result->tile;
  }
};

inline const Listed<ReconstructCommand> reconstruct_command;

}  // namespace outcore::cli
