#include "workloads/tomography/scan.h"

#include <fmt/ranges.h>

#include "io/tiff/series.h"
#include "runtime/open_store.h"
#include "support/parts.h"
#include "support/text.h"
#include "workloads/tomography/angles.h"

namespace outcore::tomography {
namespace {

struct ScanParts {
  Input projections;
  std::optional<Input> flat = {};
  std::optional<Input> dark = {};
  std::optional<Input> angles = {};
};

/// `path` is the store, its group `exchange`, or the array `data` in that.
ScanParts find_in_data_exchange(Runtime& runtime, std::filesystem::path path) {
  if (!path.has_filename()) path = path.parent_path();
  const auto find = [&](const std::filesystem::path& member) -> std::optional<Input> {
    if (detail::has_store_array(*detail::Engine::of(runtime), member)) return member;
    return std::nullopt;
  };
  const std::filesystem::path group = path.filename() == "data"       ? path.parent_path()
                                      : path.filename() == "exchange" ? path
                                                                      : path / "exchange";
  const std::optional<Input> data = find(group / "data");
  if (!data) return {path};
  return {*data, find(group / "data_white"), find(group / "data_dark"), find(group / "theta")};
}

/// The length of the words with which all patterns start. They name the sample, which may well be a
/// flatworm.
std::size_t shared_words(const std::map<std::string, std::size_t>& patterns) {
  const std::string& first = patterns.begin()->first;
  const std::string shared(first.begin(),
                           std::ranges::mismatch(first, patterns.rbegin()->first).in1);
  const std::size_t last = shared.find_last_of("_- .");
  return last == std::string::npos ? 0 : last + 1;
}

ScanParts find_in_tiff_folder(const std::filesystem::path& folder,
                              const std::map<std::string, std::size_t>& patterns) {
  if (patterns.size() < 2) return {folder};
  std::vector<std::string> views;
  std::vector<std::string> flats;
  std::vector<std::string> darks;
  for (const auto& [pattern, files] : patterns) {
    const auto has = [name = lower_case(pattern.substr(shared_words(patterns)))](const char* word) {
      return name.find(word) != std::string::npos;
    };
    (has("dark") ? darks : has("flat") || has("white") ? flats : views).push_back(pattern);
  }
  if (views.size() != 1 || flats.size() > 1 || darks.size() > 1) return {folder};
  // A field with more files than the views have may be the views of a whitefish.
  for (const auto& [pattern, files] : patterns) {
    if (files > patterns.at(views[0])) return {folder};
  }
  const auto only = [&](const std::vector<std::string>& found) -> std::optional<Input> {
    if (found.empty()) return std::nullopt;
    return folder / found[0];
  };
  return {folder / views[0], only(flats), only(darks)};
}

ScanParts find_parts(Runtime& runtime, const Input& input) {
  if (input.path() == nullptr) return {input};
  if (detail::is_array_store(*input.path())) return find_in_data_exchange(runtime, *input.path());
  return find_in_tiff_folder(*input.path(), tiff_patterns_in(*input.path()));
}

std::optional<ArrayFile> open_field(Runtime& runtime, const std::optional<Input>& input,
                                    const ArrayFile& projections) {
  if (!input) return std::nullopt;
  ArrayFile field(runtime, *input);
  const std::vector<Index>& shape = field.shape();
  const auto image = std::span(projections.shape()).last(2);
  if ((shape.size() == 2 || shape.size() == 3) && product_of(shape) > 0 &&
      std::ranges::equal(std::span(shape).last(2), image))
    return field;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: its shape is ({}), but it must hold images of {}, as {} does",
                          field.info().name, fmt::join(shape, ", "), fmt::join(image, " x "),
                          projections.info().name));
}

void check_correction(const ReconstructOptions& options) {
  const auto refuse = [](const char* cause) { throw Error(ErrorKind::bad_input, cause); };
  if (options.flat && options.flat_level) refuse("--flat and --flat-level contradict each other");
  if (options.line_integrals && (options.flat || options.flat_level || options.dark))
    refuse("--line-integrals takes no flat or dark field");
  if (options.flat_level && !(*options.flat_level > 0 && *options.flat_level < 1e30))
    refuse("--flat-level must be a positive number");
}

}  // namespace

Scan open_scan(Runtime& runtime, const Input& input, const ReconstructOptions& options) {
  check_correction(options);
  ScanParts parts = find_parts(runtime, input);
  const ArrayFile projections(runtime, parts.projections);
  const std::vector<Index>& shape = projections.shape();
  if (shape.size() != 3 || shape[0] < 2 || shape[1] < 1 || shape[2] < 2) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: its shape is ({}), but a scan has the axes (views, rows, "
                            "columns), with at least two views and two columns",
                            projections.info().name, fmt::join(shape, ", ")));
  }
  if (options.flat || options.flat_level || options.line_integrals) parts.flat = options.flat;
  if (options.dark || options.line_integrals) parts.dark = options.dark;
  Scan scan{projections, open_field(runtime, parts.flat, projections),
            open_field(runtime, parts.dark, projections), options.flat_level, options.geometry};
  if (scan.dark && !scan.has_counts()) {
    throw Error(
        ErrorKind::bad_input,
        scan.name() + ": it has a dark field but no flat field; give --flat or --flat-level");
  }
  if (!scan.geometry.angles && !scan.geometry.arc) scan.geometry.angles = parts.angles;
  check_geometry(scan.geometry);
  return scan;
}

}  // namespace outcore::tomography
