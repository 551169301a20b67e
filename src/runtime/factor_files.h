/// The tasks that write and read factor files. What the blocks mean is the workloads' business.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "io/factors/factor_file.h"
#include "outcore/graph.h"

namespace outcore {

/// Whether it is a file that starts as a factor file does. It does not count as an input.
bool is_factor_file(const Input& input);

/// While the result lives, the file is one of the runtime's inputs. Every rank calls it.
std::shared_ptr<const FactorFile> open_factor_file(Runtime& runtime, const Input& input);

/// The workspace of a task that reads or writes so many bytes of a factor file.
Index factor_staging_bytes(std::uint64_t bytes);

/// Adds a repeatable task that fills `target` with `bytes` of a block, from `offset` on.
void load_factor_bytes(Graph& graph, const std::shared_ptr<const FactorFile>& file,
                       std::string_view section, std::size_t block, std::uint64_t offset,
                       std::uint64_t bytes, Block<std::byte> target);

/// The same block, as bytes. A kernel's view of it counts elements all the same.
template <class T>
Block<std::byte> untyped(Block<T> block) {
  return {block, block.extent};
}

/// A factor file that appears whole in `publish`, or not at all. Copies share the one file, and
/// every rank makes all the calls: `describe`, then `open`, then graphs that save each block that
/// is not empty once, and then `publish`. A dry run only describes and records.
class FactorOutput {
 public:
  /// Appends exactly one block's bytes.
  using Fill = std::function<void(Views<const std::byte> sources, PageWriter& writer)>;

  /// Checks the name and the folder, and creates nothing.
  FactorOutput(Runtime& runtime, const std::filesystem::path& path);

  /// Throws unless its disk has `bytes` free, so that a full one is found before the work.
  void require_space(std::uint64_t bytes) const;
  /// Until `open`, a later call replaces an earlier one.
  void describe(FactorDirectory directory) const;
  std::uint64_t file_bytes() const;
  /// For `Graph::reserve`.
  std::uint64_t memory_bytes() const;
  /// Takes the file's space, and writes the directory.
  void open() const;

  /// Adds a task that reads `sources`, which may be none, and stores what `fill` makes of them.
  void save(Graph& graph, std::string_view section, std::size_t block,
            std::vector<Block<std::byte>> sources, Fill fill) const;
  /// The same for a block that is the start of `source`.
  void save(Graph& graph, std::string_view section, std::size_t block,
            Block<std::byte> source) const;

  void publish() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace outcore
