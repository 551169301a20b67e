/// Inputs and outputs with any number of axes, for `Graph::load`, and for tasks that read or write
/// a part at a time.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "outcore/kernel.h"
#include "outcore/operands.h"
#include "outcore/runtime.h"

namespace outcore {

class Graph;

/// An open array, as `Runtime::open_array` gives. While it is open, its runtime will not overwrite
/// it.
class ArrayFile {
 public:
  static constexpr Index staging_bytes = Index{1} << 20;

  /// Reads only the header. The elements will be read as complex numbers, or else must be real.
  ArrayFile(Runtime& runtime, const Input& input, bool as_complex = false);

  const std::filesystem::path& path() const;
  const std::vector<Index>& shape() const { return info().shape; }
  const ArrayInfo& info() const;

  /// It is null unless the input is an `Array`.
  const Array* array() const;

  /// What to tell `Task::io`.
  FileCost cost(const ArrayPart& part) const;
  /// The workspace that `read` takes: `staging_bytes`, or more for a source with large chunks.
  Index workspace_bytes() const;
  /// What a task that reads the part names in a `read`. Only an `Array` has any.
  std::vector<Block<std::byte>> blocks(const ArrayPart& part) const;
  /// Converts the part to that precision, and stores it in C order. NaN and infinity are errors.
  /// `staging` is a task's workspace of `workspace_bytes()`; without one, the call allocates it.
  /// `views` are those of `blocks(part)`.
  void read(const ArrayPart& part, Precision precision, void* to, std::span<std::byte> staging = {},
            Views<const std::byte> views = Views<const std::byte>({})) const;
  /// As `Graph::load`, but NaN and infinity are errors.
  void load_finite(Graph& graph, const Array& array) const;

 private:
  friend class Graph;
  friend class Runtime;
  struct State;
  explicit ArrayFile(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// An output that appears whole in `publish`, or not at all. Beside those of `Graph::save`, it may
/// be a `.vti` or `.png` file. A picture takes an array of two axes, in one `write`.
///
/// Parts go straight to a plain file or to memory. For an `Array`, and for a sink that takes whole
/// chunks, they are collected in blocks: a task names `blocks(part)` in an `update`, and the last
/// graph gets `finish`. A program that always does both can write to any output.
class ArrayOutput {
 public:
  struct Contents {
    std::string name;  ///< Letters, digits, `_` and `.`.
    std::vector<Index> shape;
    Precision precision = Precision::float64;
    bool has_members = false;  ///< The first axis counts arrays over a grid of the other axes.
    bool is_complex = false;   ///< Not in a `.vti` or `.png` file.
    /// About the size of a part that is written. It is the tile of an `Array`, and a sink may take
    /// its chunks from it. By default it is the whole array.
    std::vector<Index> tile = {};
  };

  /// Checks the name and the folder, and creates nothing.
  ArrayOutput(Runtime& runtime, const Output& output, const Contents& contents);

  const std::vector<Index>& shape() const;

  /// Takes the file's space. Each element must then be written once, by tasks that name this
  /// output in `Task::into`.
  void open() const;
  /// What to tell `Task::io`. A picture's is an estimate.
  FileCost cost(const ArrayPart& part) const;
  /// Whether parts are collected in blocks.
  bool has_blocks() const;
  std::vector<Block<std::byte>> blocks(const ArrayPart& part) const;
  /// `from` holds the part in C order. `views` are those of `blocks(part)`.
  void write(const ArrayPart& part, const void* from,
             Views<std::byte> views = Views<std::byte>({})) const;
  /// Adds the tasks that pass the collected blocks on, after the last task that writes.
  void finish(Graph& graph) const;
  /// Puts all of them on the disk, and only then gives them their names.
  static void publish(const std::vector<ArrayOutput>& outputs);

 private:
  friend class Graph;
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace outcore
