#include "io/csr/csr_origin.h"

#include <fnmatch.h>

#include "backends/disk/file.h"

namespace outcore {

bool is_written_by_outcore(const std::filesystem::path& folder) {
  const auto has = [&](const char* name) { return std::filesystem::exists(folder / name); };
  if (!has("format.json")) return false;
  std::string text(4096, '\0');
  text.resize(File::open(folder / "format.json", std::make_shared<DiskMeter>())
                  .read(0, std::as_writable_bytes(std::span(text))));
  if (text.find(R"("written_by": "outcore")") != std::string::npos) return true;

  // Version 0.1.0 signed nothing. It wrote exactly this line, all three arrays, and the ids of a
  // square matrix.
  constexpr const char* line = "{\"outcore_csr\": 1, \"shape\": \\[+([0-9]), +([0-9])]}\n";
  if (text.size() > 128 || fnmatch(line, text.c_str(), FNM_EXTMATCH) != 0) return false;
  const auto between = [&](char open, char close) {
    const std::size_t first = text.rfind(open) + 1;
    return text.substr(first, text.find(close, first) - first);
  };
  const bool is_square = between('[', ',') == between(' ', ']');
  return has("indptr.npy") && has("indices.npy") && has("data.npy") && has("ids.npy") == is_square;
}

}  // namespace outcore
