/// The graphs that lead from a file to an `Outline`. Their tasks run on every rank, and hold the
/// matrix or its graph whole.
#pragma once

#include <optional>

#include "runtime/needs.h"
#include "runtime/sparse_file.h"
#include "workloads/multifrontal/analysis/elimination_tree.h"

namespace outcore::multifrontal {

/// All that the factorisation starts from.
struct Analysis {
  /// The blocks for an outline, with nothing in them. That is enough to plan with.
  static Analysis declare(Runtime& runtime, std::shared_ptr<const Outline> outline);

  std::shared_ptr<const Outline> outline;
  StoredMatrix matrix;
  Ragged<Row> structures;
  std::optional<Ragged<Word>> entries;  ///< Only the factorisation reads them.
};

/// The side of the tiles if none is given. It does not follow from the budget, so no bit does.
Index default_tile(const Fill& fill, bool is_complex);

/// Each step first takes those before it that have not been taken.
class Analyser {
 public:
  Analyser(Runtime& runtime, const Input& a, bool is_complex, std::optional<Index> tile);

  /// The least that any matrix with this header needs, and what it is likely to need to the end of
  /// a solve.
  Needs least_needs() const;
  Needs likely_needs() const;

  const Survey& survey();
  /// The fill by minimum degree. Throws `SingularMatrix` if the pattern alone makes the matrix
  /// singular.
  const Fill& first_fill();
  /// The operations of the factors, with those that the rest of the analysis is worth in time.
  double expected_flops();
  /// Few factors are smaller than that.
  double expected_bytes();
  /// With `deals_entries` it leaves the analysis ready to be factored.
  Analysis finish(bool deals_entries);

  /// That which the steps so far have needed.
  std::uint64_t least_memory() const { return least_memory_; }
  double read_seconds() const { return read_seconds_; }

 private:
  Index matrix_bytes() const;
  Needs needs_for(Index task_bytes, Index heap_bytes) const;
  Graph new_graph(std::string_view phase) const;
  void run(Graph& graph);
  NodeGraph node_graph(View<const Row> tables, View<const Row> edges) const;
  double dissection_flops() const;

  template <class T>
  void load();
  template <class T>
  void match_and_connect();
  /// By minimum degree, under the constraints of `sets` if there are any.
  std::pair<List<Row>, Fill> order(const std::optional<List<Row>>& sets);
  List<Row> find_separators();
  Ragged<Row> lay_out();
  List<Index> count_entries();

  Runtime& runtime_;
  SparseFile file_;
  std::optional<Index> tile_;
  std::shared_ptr<Outline> outline_ = std::make_shared<Outline>();
  Index order_;
  Index most_entries_;
  std::uint64_t least_memory_ = 0;
  double read_seconds_ = 0;
  std::optional<StoredMatrix> matrix_;
  Survey survey_;
  Matching matching_;
  NodeCounts counts_;
  std::optional<List<Row>> partners_;
  std::optional<List<Row>> tables_;
  std::optional<List<Row>> edges_;
  std::optional<List<Row>> tree_;
  Fill fill_;
};

}  // namespace outcore::multifrontal
