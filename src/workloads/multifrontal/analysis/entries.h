/// The tasks that move A's entries: from its file into compressed rows, and from those to the
/// pieces of the units. Their arguments must outlive the graph.
#pragma once

#include "runtime/sparse_file.h"
#include "workloads/multifrontal/stored_matrix.h"

namespace outcore::multifrontal {

/// Fills the pattern and the values of `a`. It leaves the zeros out.
template <class T>
void record_compression(Graph& graph, const SparseFile& file, const SortedEntries& entries,
                        const StoredMatrix& a);

/// Sets `Stretch::entries` in the outline. `cursors` gets, for each position, where its entries
/// start in its piece.
void record_counting(Graph& graph, const StoredMatrix& a, Outline& outline,
                     const List<Index>& cursors);

/// Fills the blocks of `declare_entries`. Each task goes over all of A for about a quarter of them.
void record_dealing(Graph& graph, const StoredMatrix& a, const Outline& outline,
                    const List<Index>& cursors, const Ragged<Word>& entries);

}  // namespace outcore::multifrontal
