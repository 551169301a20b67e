/// The matrix as the analysis and the residuals read it, and what the analysis adds to it.
#pragma once

#include "workloads/multifrontal/outline.h"

namespace outcore::multifrontal {

/// Compressed rows, with rising columns and no zeros.
struct Pattern {
  Index order;
  const Index* starts;
  const Row* columns;
};

/// Powers of two, by which the row and the column of one number are multiplied.
struct Scale {
  double row;
  double column;
};

/// Where the row and the column of one number lie in the matrix that is factored.
struct Position {
  Row row;
  Row column;
};

/// An entry of the scaled matrix, by positions.
template <class T>
struct PlacedEntry {
  Row row;
  Row column;
  T value;
};

struct StoredMatrix {
  /// It has room for that many entries.
  StoredMatrix(Runtime& runtime, Index order, Index entries, bool is_complex)
      : starts(runtime, order + 1),
        columns(runtime, entries),
        scales(runtime, order),
        positions(runtime, order),
        values_(runtime, entries * (is_complex ? 2 : 1)) {}

  /// Its views count doubles.
  template <class T>
  Block<T> values() const {
    return {values_.block(), values_.block().extent};
  }

  List<Index> starts;
  List<Row> columns;
  List<Scale> scales;
  List<Position> positions;

 private:
  List<double> values_;
};

inline Ragged<Row> declare_structures(Runtime& runtime, const Outline& outline) {
  return {runtime, outline.for_units(structure_size)};
}

/// For each piece, the entries in its pivots' columns and rows, by their pivots. A symmetric matrix
/// has only those of its lower triangle.
inline Ragged<Word> declare_entries(Runtime& runtime, const Outline& outline) {
  return {runtime, outline.for_pieces([&](const Stretch& piece) {
            return outline.is_complex ? words_for<PlacedEntry<std::complex<double>>>(piece.entries)
                                      : words_for<PlacedEntry<double>>(piece.entries);
          })};
}

}  // namespace outcore::multifrontal
