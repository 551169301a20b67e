/// Files of arrays with any number of axes, for tasks that read or write a part at a time.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "outcore/runtime.h"

namespace outcore {

/// A box of an array. In memory its elements lie together, in C order.
struct ArrayPart {
  std::vector<Index> begin;
  std::vector<Index> size;
};

/// What to tell `Task::io`.
struct FileCost {
  std::uint64_t bytes = 0;
  std::uint64_t requests = 0;
};

/// An open `.npy` file. While it is open, its runtime will not overwrite it.
class ArrayFile {
 public:
  static constexpr Index staging_bytes = Index{1} << 20;

  /// Reads only the header. The elements will be read as complex numbers, or else must be real.
  ArrayFile(Runtime& runtime, const std::filesystem::path& path, bool as_complex = false);

  const std::filesystem::path& path() const;
  const std::vector<Index>& shape() const;

  FileCost cost(const ArrayPart& part) const;
  /// Converts the part to that precision. NaN and infinity are errors. `staging` is a task's
  /// workspace of `staging_bytes`; without one, the call allocates that much.
  void read(const ArrayPart& part, Precision precision, void* to,
            std::span<std::byte> staging = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// A `.npy`, `.vti` or `.png` file that appears whole in `publish`, or not at all. A picture takes
/// an array of two axes, in one `write`.
class ArrayOutput {
 public:
  struct Contents {
    std::string name;  ///< Letters, digits, `_` and `.`.
    std::vector<Index> shape;
    Precision precision = Precision::float64;
    bool has_members = false;  ///< The first axis counts arrays over a grid of the other axes.
    bool is_complex = false;   ///< Only in a `.npy` file.
  };

  /// Checks the name and the folder, and creates nothing.
  ArrayOutput(Runtime& runtime, const std::filesystem::path& path, Contents contents);

  const std::vector<Index>& shape() const;

  /// Takes the file's space. Each element must then be written once, by tasks that name this
  /// output in `Task::into`.
  void open() const;
  /// A picture's is an estimate.
  FileCost cost(const ArrayPart& part) const;
  void write(const ArrayPart& part, const void* from) const;
  /// Puts all of them on the disk, and only then gives them their names.
  static void publish(const std::vector<ArrayOutput>& outputs);

 private:
  friend class Graph;
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace outcore
