#include "io/tiff/series.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include "backends/disk/file.h"
#include "support/parse.h"
#include "support/text.h"

namespace outcore {
namespace {

struct NumberedName {
  explicit NumberedName(std::string whole) : name(std::move(whole)) {
    for (std::size_t at = 0; at < name.size();) {
      const std::size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
      const auto number = parse_number<std::uint64_t>(std::string_view(name).substr(at, end - at));
      if (number) numbers.push_back(*number);
      pattern += number ? '*' : name[at];
      at = number ? end : at + 1;
    }
  }

  std::string name;
  std::string pattern;
  std::vector<std::uint64_t> numbers;
};

/// Hidden files are those that other systems leave beside each image.
bool is_tiff_image(const std::string& name) {
  return !name.starts_with('.') && has_tiff_extension(name);
}

/// The number that counts the files is the first that rises from each to the next. It may rise in
/// any even steps.
void require_no_gap(const std::filesystem::path& folder, const std::vector<NumberedName>& files) {
  const auto refuse = [&](std::size_t n, const char* cause) {
    throw Error(ErrorKind::bad_input,
                without_controls(fmt::format("{}: {} is followed by {}, {}", folder.string(),
                                             files[n - 1].name, files[n].name, cause)));
  };
  for (std::size_t n = 1; n < files.size(); ++n) {
    if (files[n].numbers == files[n - 1].numbers) refuse(n, "which has the same number");
  }
  for (std::size_t place = 0; place < files[0].numbers.size(); ++place) {
    std::vector<std::uint64_t> steps;
    for (std::size_t n = 1; n < files.size(); ++n) {
      const auto [before, own] = std::pair(files[n - 1].numbers[place], files[n].numbers[place]);
      steps.push_back(own - std::min(own, before));
    }
    const std::uint64_t least = steps.empty() ? 0 : std::ranges::min(steps);
    if (least == 0) continue;
    for (std::size_t n = 1; n < files.size(); ++n) {
      if (steps[n - 1] / 2 >= least)
        refuse(n, "so there is a gap in the numbers: a file is missing");
    }
    return;
  }
}

}  // namespace

bool has_tiff_extension(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().native());
  return extension == ".tif" || extension == ".tiff";
}

std::map<std::string, std::size_t> tiff_patterns_in(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!is_directory(folder, ignored)) return {};
  std::map<std::string, std::size_t> patterns;
  for (const std::string& name : names_in(folder)) {
    if (is_tiff_image(name)) ++patterns[NumberedName(name).pattern];
  }
  return patterns;
}

std::vector<std::string> choose_tiff_series(const std::filesystem::path& folder,
                                            std::vector<std::string> names,
                                            const std::string& pattern) {
  std::vector<NumberedName> files;
  std::map<std::string, std::size_t> patterns;
  for (std::string& name : names) {
    if (!is_tiff_image(name)) continue;
    NumberedName file(std::move(name));
    if (!pattern.empty() && file.pattern != pattern &&
        fnmatch(pattern.c_str(), file.name.c_str(), 0) != 0)
      continue;
    ++patterns[file.pattern];
    files.push_back(std::move(file));
  }
  // `view_*.tif` also matches `view_flat_1.tif`, but is the name of one series.
  if (patterns.contains(pattern)) {
    std::erase_if(files, [&](const NumberedName& file) { return file.pattern != pattern; });
    patterns = {{pattern, files.size()}};
  }
  const std::string name = pattern.empty() ? folder : folder / pattern;
  if (files.empty()) throw Error(ErrorKind::bad_input, name + ": there is no such TIFF file");
  if (patterns.size() > 1) {
    std::vector<std::string> shown;
    for (const auto& series : patterns) {
      if (shown.size() < 10) shown.push_back(series.first);
    }
    const auto longest =
        std::ranges::max_element(patterns, {}, [](const auto& series) { return series.second; });
    throw Error(
        ErrorKind::bad_input,
        without_controls(fmt::format(
            "{}: it holds several series of TIFF files: {}; name one, in quotes, as in '{}'", name,
            fmt::join(shown, ", "), (folder / longest->first).string())));
  }
  std::ranges::sort(files, {}, [](const auto& file) { return std::tie(file.numbers, file.name); });
  require_no_gap(folder, files);
  names.clear();
  for (NumberedName& file : files) names.push_back(std::move(file.name));
  return names;
}

}  // namespace outcore
