/// The fuzz targets. libFuzzer drives them through `main.cpp`, and `seeds_test.cpp` keeps them
/// working.
#pragma once

#include <array>
#include <atomic>
#include <string_view>
#include <vector>

#include "backends/cpu/arena.h"
#include "io/entries/entry_source.h"
#include "outcore/runtime.h"
#include "support/folder.h"

namespace outcore::fuzz {

/// What is too slow to make anew for each input.
struct Rig {
  std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    return folder.write(name, std::string(bytes));
  }
  std::span<std::byte> memory() const { return {arena.data(), memory_bytes}; }

  static constexpr std::uint64_t memory_bytes = 2 * EntrySource::least_bytes;

  testing::Folder folder;
  std::shared_ptr<DiskMeter> meter = std::make_shared<DiskMeter>();
  Arena arena{memory_bytes};
  std::atomic<bool> stop = false;
  Runtime runtime{{.device = "cpu", .stop = &stop, .alone = true}};
};

/// An input that stands for several files has this between them.
constexpr std::string_view divider = "\n--8<--\n";

/// At most `most`; the last takes the rest.
inline std::vector<std::string_view> parts_of(std::string_view input, std::size_t most) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0;
       parts.size() + 1 < most && (end = input.find(divider)) != std::string_view::npos;) {
    parts.push_back(input.substr(0, end));
    input.remove_prefix(end + divider.size());
  }
  parts.push_back(input);
  return parts;
}

/// Throws what no reader may throw, unless `holds`.
inline void demand(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

// Each returns if the input is valid, and throws an `Error` if it is not. All else is a find.

/// A `.npy` file, or the files of a CSR folder.
void feed_npy(Rig& rig, std::string_view input);
void feed_npz(Rig& rig, std::string_view input);
/// Matrix Market, DIMACS, or one or two edge lists.
void feed_text(Rig& rig, std::string_view input);
/// A program, and perhaps what `--set` gives its first param.
void feed_stencil(Rig& rig, std::string_view input);
/// A circuit, and perhaps the file `more.inc`, and what `--set` gives `theta`. That is a
/// parameter if the circuit starts with `// gradient`.
void feed_qasm(Rig& rig, std::string_view input);
/// A manifest without its checksum, and perhaps its log.
void feed_checkpoint(Rig& rig, std::string_view input);
/// The document of a Zarr array, and perhaps its chunk `0.0`.
void feed_zarr(Rig& rig, std::string_view input);
/// A factor file, whose checksums are mostly set anew.
void feed_factors(Rig& rig, std::string_view input);
/// A TIFF file, or a pattern and the names of a folder's files.
void feed_tiff(Rig& rig, std::string_view input);
/// A line that names one of the small readers, and then what that reads.
void feed_small(Rig& rig, std::string_view input);

struct Target {
  std::string_view name;
  void (*feed)(Rig&, std::string_view);
};
constexpr std::array<Target, 10> targets{{{"npy", feed_npy},
                                          {"npz", feed_npz},
                                          {"text", feed_text},
                                          {"stencil", feed_stencil},
                                          {"qasm", feed_qasm},
                                          {"checkpoint", feed_checkpoint},
                                          {"zarr", feed_zarr},
                                          {"factors", feed_factors},
                                          {"tiff", feed_tiff},
                                          {"small", feed_small}}};

}  // namespace outcore::fuzz
