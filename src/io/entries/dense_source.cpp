/// A dense array as a source of entries.

#include <algorithm>
#include <cmath>

#include "io/entries/array_stream.h"
#include "io/entries/lanes.h"
#include "io/entries/sources.h"

namespace outcore::sources {
namespace {

class DenseSource final : public Source {
 public:
  DenseSource(StoredArray array, const SparseHeader& header, const SourceRequest& request)
      : Source(array.name, header, request.values),
        array_(std::move(array)),
        takes_infinity_(lengths() || request.role == SparseRole::graph),
        keeps_zeros_(request.keeps_zeros()) {}

  SparseFindings read(const Reading& reading) const override {
    const std::uint64_t total = array_.elements();
    // An archive's member can be read only from its start.
    const std::uint64_t each = array_.crc ? total + 1 : 8 * mib / array_.npy.type.bytes;
    for_each_parcel(reading, width_, (total + each - 1) / each,
                    [&](std::uint64_t n, Batch& batch, std::span<std::byte> memory) {
                      read_range(n * each, std::min(total, (n + 1) * each), batch, memory);
                    });
    return {};
  }

 private:
  void read_range(std::uint64_t first, std::uint64_t end, Batch& batch,
                  std::span<std::byte> memory) const {
    auto* values = carve_array<double>(memory, 2 * Batch::capacity);
    ArrayStream stream(array_, first, end - first, memory);
    const bool by_columns = array_.npy.fortran_order;
    const auto length =
        static_cast<std::uint64_t>(by_columns ? header_.size.rows : header_.size.cols);
    std::uint64_t line = first / length;
    std::uint64_t along = first % length;
    while (stream.position() < end) {
      const Index count = piece_of(end - stream.position());
      stream.read_values(count, values, takes_infinity_);
      for (Index i = 0; i < count; ++i) {
        const std::complex<double> value = value_at(values, i, header_.type.is_complex());
        if ((keeps_zeros_ || value != 0.0) && value != HUGE_VAL) {
          batch.add(by_columns ? Item{along, line, value} : Item{line, along, value});
        }
        if (++along < length) continue;
        along = 0;
        ++line;
      }
    }
    stream.finish();
  }

  StoredArray array_;
  bool takes_infinity_;
  bool keeps_zeros_;
};

}  // namespace

SourcePointer open_dense(StoredArray array, const SourceRequest& request) {
  std::vector<Index> shape = array.npy.shape;
  const bool is_vector = shape.size() == 1 && request.role == SparseRole::matrix;
  if (is_vector) shape.push_back(1);
  const SparseHeader header{.is_vector = is_vector,
                            .size = checked_size(array.name, shape),
                            .type = array.npy.type,
                            .stored = array.elements(),
                            .file_bytes = array.end,
                            .traits = {.format = "dense matrix", .is_dense = true}};
  return std::make_unique<DenseSource>(std::move(array), header, request);
}

}  // namespace outcore::sources
