/// Inputs and outputs with any number of axes, for `Graph::load`, and for tasks that read or write
/// a part at a time.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "outcore/operands.h"
#include "outcore/runtime.h"

namespace outcore {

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

  /// What to tell `Task::io`.
  FileCost cost(const ArrayPart& part) const;
  /// Converts the part to that precision, and stores it in C order. NaN and infinity are errors.
  /// `staging` is a task's workspace of `staging_bytes`, or of `info().least_workspace` if that is
  /// more; without one, the call allocates it. An `Array` is read by `Graph::load` alone.
  void read(const ArrayPart& part, Precision precision, void* to,
            std::span<std::byte> staging = {}) const;

 private:
  friend class Graph;
  friend class Runtime;
  struct State;
  explicit ArrayFile(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// A `.npy`, `.vti` or `.png` file, or a sink, that appears whole in `publish`, or not at all. A
/// picture takes an array of two axes, in one `write`.
class ArrayOutput {
 public:
  struct Contents {
    std::string name;  ///< Letters, digits, `_` and `.`.
    std::vector<Index> shape;
    Precision precision = Precision::float64;
    bool has_members = false;  ///< The first axis counts arrays over a grid of the other axes.
    bool is_complex = false;   ///< Not in a `.vti` or `.png` file.
  };

  /// Checks the name and the folder, and creates nothing.
  ArrayOutput(Runtime& runtime, const Output& output, const Contents& contents);

  const std::vector<Index>& shape() const;

  /// Takes the file's space. Each element must then be written once, by tasks that name this
  /// output in `Task::into`.
  void open() const;
  /// What to tell `Task::io`. A picture's is an estimate.
  FileCost cost(const ArrayPart& part) const;
  /// `from` holds the part in C order.
  void write(const ArrayPart& part, const void* from) const;
  /// Puts all of them on the disk, and only then gives them their names.
  static void publish(const std::vector<ArrayOutput>& outputs);

 private:
  friend class Graph;
  std::shared_ptr<detail::SinkOutput> output_;
};

}  // namespace outcore
