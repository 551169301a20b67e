#pragma once

#include <array>
#include <optional>

#include "backends/disk/appender.h"
#include "backends/disk/output_folder.h"
#include "io/entries.h"
#include "io/npz/numpy_writer.h"
#include "outcore/matrix.h"
#include "outcore/scalar.h"

namespace outcore {

struct CsrContents {
  Extent size;
  std::uint64_t entries = 0;
  Scalar scalar = Scalar::float64;
  bool has_ids = false;
  bool signed_ids = true;
  bool has_names = false;    ///< In place of ids.
  bool has_lengths = false;  ///< They differ from the values.
  GraphTraits traits = {};
  std::optional<int> integer_bytes = {};  ///< Of the values in the file that they come from.
};

/// Fills a folder with the arrays of a compressed sparse row matrix, as SciPy names them.
class CsrWriter {
 public:
  static constexpr std::array<std::string_view, 7> names{"indptr.npy",  "indices.npy", "data.npy",
                                                         "lengths.npy", "ids.npy",     "names.txt",
                                                         "format.json"};

  /// Takes the files' space.
  CsrWriter(OutputFolder& folder, const CsrContents& contents,
            const std::shared_ptr<DiskMeter>& meter);

  /// Throws if the entries are out of order, outside the matrix, or too many.
  void append(const Entries& entries);
  void append_ids(std::span<const std::uint64_t> ids);
  /// Throws if entries or ids are missing.
  void finish();

 private:
  [[noreturn]] void refuse(const std::string& cause) const;
  void check_places(const Entries& entries);
  template <class Offset>
  void append_starts(const Entries& entries);
  template <class Real>
  void append_values(NumpyWriter& file, const Entries& entries);

  std::string name_;
  CsrContents contents_;
  bool wide_indices_;
  bool wide_starts_;
  std::optional<NumpyWriter> indptr_, indices_, data_, lengths_, ids_;
  std::optional<Appender> names_;
  std::uint64_t entries_ = 0;
  std::uint64_t starts_ = 0;  ///< How many of `indptr` are written.
  std::pair<std::uint64_t, std::uint64_t> last_place_;
};

}  // namespace outcore
