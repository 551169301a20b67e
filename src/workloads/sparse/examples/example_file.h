#pragma once

#include <memory>
#include <span>

#include "outcore/runtime.h"
#include "workloads/sparse/examples/examples.h"

namespace outcore::examples {

/// Some consecutive units of an example.
struct Piece {
  Index first = 0;
  Index count = 0;
};

/// An example in one format. Pieces are encoded on any threads, and appended in order.
class ExampleFile {
 public:
  struct Sizes {
    Index side = 0;
    Index units = 0;
    Index entries = 0;
    Index most_unit_bytes = 0;  ///< Of a unit, encoded.
    std::uint64_t file_bytes = 0;
    bool is_text = false;  ///< Then `file_bytes` is an estimate.
    bool is_compressed = false;
  };

  /// An encoded piece takes this much besides its units.
  static constexpr Index frame_bytes = 16;

  virtual ~ExampleFile() = default;

  virtual Sizes sizes() const = 0;
  virtual void open() const = 0;
  /// `to` is aligned for any number.
  virtual void encode(Piece piece, std::byte* to) const = 0;
  virtual void append(Piece piece, const std::byte* encoded) const = 0;
  virtual void publish() const = 0;
};

enum class TextFormat { market, snap, csv };

/// `Example` is `Poisson` or `Rmat`. In a Matrix Market file, the former must be a lower triangle.
template <class Example>
std::unique_ptr<ExampleFile> text_file(Runtime& runtime, const std::filesystem::path& path,
                                       const Example& example, TextFormat format, bool compressed);

/// A `.npy` file with a row for each entry, and no values.
template <class Example>
std::unique_ptr<ExampleFile> edge_array(Runtime& runtime, const std::filesystem::path& path,
                                        const Example& example);

/// A `.npz` file as SciPy's `save_npz` writes it: `csr` for `Poisson`, and `coo` for `Rmat`.
template <class Example>
std::unique_ptr<ExampleFile> scipy_archive(Runtime& runtime, const std::filesystem::path& path,
                                           const Example& example, Scalar scalar);

}  // namespace outcore::examples
