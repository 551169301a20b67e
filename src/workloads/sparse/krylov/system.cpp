#include "workloads/sparse/krylov/system.h"

#include "runtime/needs.h"
#include "runtime/tasks.h"
#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/krylov/definite_diagonal.h"
#include "workloads/sparse/krylov/ilu.h"

namespace outcore::sparse {
namespace {

/// Scaled, so that no square overflows or vanishes. NaN gives NaN.
template <class Element>
Norms norms_of(Index count, const Element& element) {
  double most = 0;
  for (Index n = 0; n < count; ++n) most = std::max<double>(most, std::abs(element(n)));
  const double unit = std::isnormal(most) ? most : 1;
  double squares = 0;
  for (Index n = 0; n < count; ++n)
    squares += std::norm(Wide<decltype(element(n))>(element(n)) / unit);
  return {std::max(unit * std::sqrt(squares), most), most};
}

/// Turns a tile that holds its elements row by row into one of a `Panel`, or back.
template <class T>
void transpose_tile(Graph& graph, Block<T> tile, bool to_panel, double position) {
  if (tile.extent.cols == 1) return;
  graph.task("transpose", update(tile), scratch<T>(tile.extent.rows * tile.extent.cols))
      .near(position)
      .cpu([to_panel](View<T> values, std::span<T> copy) {
        std::copy(values.data, values.data + copy.size(), copy.begin());
        workload::for_each_index({values.rows, values.cols}, [&](Index row, Index col) {
          const Index by_rows = row * values.cols + col;
          const Index by_columns = col * values.rows + row;
          values.data[to_panel ? by_columns : by_rows] = copy[to_panel ? by_rows : by_columns];
        });
      });
}

template <class T>
class TypedSystem final : public System {
 public:
  TypedSystem(Runtime& runtime, const SparseMatrix& matrix, const SystemFiles& files,
              const Needs& needs, Panel& columns, std::size_t scalars)
      : System(runtime, matrix, files.scalar, needs, columns, scalars),
        files_(files),
        b_(blocks_of<T>(files.size.cols)) {
    adopt(declare(files.size.cols));
    adopt(declare(1));
  }

  void substitute(Graph& graph, Index strip, VectorId from, VectorId to) override {
    factors_->substitute(graph, strip, tile(from, strip), tile(to, strip), &panel);
  }

  Survey survey(bool tests_symmetry, bool counts_factors) override {
    const auto run_survey = [&](bool balance) {
      return survey_matrix(runtime_, matrix_, at(inverse_diagonal),
                           {tests_symmetry, counts_factors, balance});
    };
    // The balance is pinned, as a later run could not find it again from divided rows.
    std::optional<Survey> found;
    const Balance balance = runtime_.pin([&] { return found.emplace(run_survey(true)).balance; });
    if (!found) found = run_survey(false);
    found->balance = balance;
    return *found;
  }

  bool is_hermitian_when_scaled() override {
    return sparse::is_hermitian_when_scaled(runtime_, matrix_, multiplier_, at(inverse_diagonal));
  }

  void measure_rows() override {
    sizes_ = blocks_of<double>(1);
    run("scaling", [&](Graph& graph) { find_row_sizes<T>(graph, matrix_, *sizes_); });
  }

  VectorId inverse_sizes() override {
    const VectorId inverse = adopt(declare(1));
    invert_magnitudes(*sizes_, inverse);
    return inverse;
  }

  void make_diagonal_definite() override {
    invert_magnitudes(find_definite_diagonal<T>(runtime_, matrix_, multiplier_).values,
                      inverse_diagonal);
  }

  void coarsen(const Survey& found, bool dry_run) override {
    panel.active = Panel::bit_of(panel.width) - 1;
    if (dry_run) {
      multigrid = Multigrid::imagine(runtime_, matrix_, kind_);
      return;
    }
    std::optional<DefiniteDiagonal> diagonal;
    if (found.first_not_positive)
      diagonal = find_definite_diagonal<T>(runtime_, matrix_, multiplier_);
    multigrid = Multigrid::build(runtime_, matrix_, kind_,
                                 {files_.modes, std::move(diagonal), found.hermitian});
  }

  void divide_rows() override {
    multigrid.reset();
    is_divided_ = true;
    run("scaling", [&](Graph& graph) { sparse::divide_rows<T>(graph, matrix_, *sizes_); });
    (*this)[inverse_diagonal] = declare(1);
    survey_matrix(runtime_, matrix_, at(inverse_diagonal), {});
  }

  std::uint64_t factor(const Survey& found, bool definite, bool dry_run) override {
    factors_.emplace(runtime_, matrix_, found.in_factors);
    if (!dry_run)
      run("factoring",
          [&](Graph& graph) { factors_->factor(graph, at(inverse_diagonal), definite); });
    return factors_->bytes();
  }

  void load() override {
    (*this)[x] = declare(files_.size.cols);
    run("reading", [&](Graph& graph) {
      if (files_.x0) {
        graph.load(*files_.x0, at(x), [&](Index strip, Index number) {
          transpose_tile(graph, at(x)(strip, number), true, matrix_.position_of(strip));
        });
      }
      if (files_.b) return load_b(graph);
      const Matrix<T> ones = blocks_of<T>(1);
      graph.discard(ones);
      for_each_strip([&](Index strip) {
        graph.task("fill", write(ones(strip, 0)))
            .near(matrix_.position_of(strip))
            .cpu([](View<T> to) { std::fill_n(to.data, to.rows, T{1}); });
      });
      for_each_strip(
          [&](Index strip) { multiplier_.record(graph, strip, ones, 0, b_(strip, 0), false); });
    });
  }

  std::vector<RowNorms> select(Index number) override {
    (*this)[x].tile_column = number;
    const Index columns = b_.tiling().extent_of(0, number).cols;
    panel.active = Panel::bit_of(columns) - 1;
    FetchedNorms of_b(panel.width);
    run("checking", [&](Graph& graph) {
      const Matrix<Norms> parts = declare_norms(graph);
      const Matrix<Norms> rescaled = declare_norms(graph);
      for_each_strip([&](Index strip) {
        add_norms(graph, b_(strip, number), parts);
        add_rescaled_norms(graph, b_(strip, number), rescaled);
      });
      fetch_norms(graph, parts, rescaled, of_b);
    });
    std::vector<RowNorms> found;
    for (Index column = 0; column < columns; ++column) found.push_back(completed(of_b, column));
    return found;
  }

  std::vector<std::pair<RowNorms, Norms>> residual(VectorId r,
                                                   std::span<const double> units) override {
    FetchedNorms fetched(panel.width);
    std::vector<Norms> of_solution(panel.width);
    run("checking", [&](Graph& graph) {
      const Index number = (*this)[x].tile_column;
      const Matrix<Wide<T>> difference = blocks_of<Wide<T>>(panel.width);
      graph.discard(difference);
      const bool sets_none = panel.width == 1 && units[0] == 0;
      const Matrix<T> target = sets_none ? blocks_of<T>(1) : at(r);
      if (sets_none) graph.discard(target);
      const Matrix<Norms> of_r = declare_norms(graph);
      const Matrix<Norms> rescaled = declare_norms(graph);
      const Matrix<Norms> of_x = declare_norms(graph);
      for_each_strip([&](Index strip) {
        multiplier_.record(graph, strip, at(x), number, difference(strip, 0), false, &panel);
        subtract(graph, b_(strip, number), difference(strip, 0), target(strip, 0), units);
        add_norms(graph, difference(strip, 0), of_r);
        add_rescaled_norms(graph, difference(strip, 0), rescaled);
        add_norms(graph, tile(x, strip), of_x);
      });
      fetch_norms(graph, of_r, rescaled, fetched);
      graph.fetch(of_x(0, 0), of_solution.data());
    });
    std::vector<std::pair<RowNorms, Norms>> found;
    for (Index column = 0; column < panel.width; ++column)
      found.emplace_back(completed(fetched, column), of_solution[column]);
    return found;
  }

  void clear_solution() override {
    run("checking", [&](Graph& graph) {
      for_each_strip([&](Index strip) {
        graph.task("fill", change_columns(tile(x, strip)))
            .near(matrix_.position_of(strip))
            .cpu([this](View<T> to) {
              panel.for_each_active(
                  [&](Index column) { std::fill_n(column_of(to, column), to.rows, T{}); });
            });
      });
    });
  }

  void save() override {
    if (!files_.output) return;
    run("writing", [&](Graph& graph) {
      workload::for_each_index(at(x).grid(), [&](Index strip, Index number) {
        transpose_tile(graph, at(x)(strip, number), false, matrix_.position_of(strip));
      });
      graph.save(at(x), *files_.output, files_.b ? files_.b->dimensions() : 1);
    });
  }

 private:
  /// For each column of the panel.
  struct FetchedNorms {
    explicit FetchedNorms(Index width) : plain(width), scaled(width) {}
    std::vector<Norms> plain;
    std::vector<Norms> scaled;
  };

  template <class Element>
  Matrix<Element> blocks_of(Index columns) const {
    return runtime_.matrix<Element>(
        {files_.size.rows, columns},
        {matrix_.blocking.tile.rows, std::clamp<Index>(columns, 1, panel.width)});
  }
  const Matrix<T>& at(VectorId id) { return (*this)[id].template as<T>(); }
  Block<T> tile(VectorId id, Index strip) { return (*this)[id].template tile<T>(strip); }
  /// For a task that sets the active columns.
  auto change_columns(Block<T> block) const {
    return panel.width == 1 ? write(block) : update(block);
  }

  void run(std::string_view phase, const std::function<void(Graph&)>& record) const {
    Graph graph(runtime_);
    prepare(graph);
    graph.phase(phase);
    record(graph);
    graph.plan().run();
  }

  void invert_magnitudes(const Matrix<double>& values, VectorId inverse) {
    run("scaling", [&](Graph& graph) {
      for_each_strip([&](Index strip) {
        graph.task("invert", read(values(strip, 0)), write(tile(inverse, strip)))
            .near(matrix_.position_of(strip))
            .cpu([](View<const double> from, View<T> to) {
              for (Index n = 0; n < to.rows; ++n)
                to.data[n] = static_cast<T>(Wide<T>(1 / std::abs(from.data[n])));
            });
      });
    });
  }

  /// `product` holds A·x, and becomes b − A·x.
  void subtract(Graph& graph, Block<T> b, Block<Wide<T>> product, Block<T> r,
                std::span<const double> units) const {
    graph.task("residual", update(product), read(b), change_columns(r))
        .near(matrix_.position_of(b.row))
        .cpu([this, units](View<Wide<T>> ax, View<const T> given, View<T> to) {
          panel.for_each_active([&](Index column) {
            Wide<T>* difference = column_of(ax, column);
            const T* right = column_of(given, column);
            for (Index n = 0; n < ax.rows; ++n) difference[n] = Wide<T>(right[n]) - difference[n];
            const double unit = units[column];
            if (unit == 0 && panel.width > 1) return;
            std::transform(difference, difference + ax.rows, column_of(to, column),
                           [unit](Wide<T> value) { return static_cast<T>(value * unit); });
          });
        });
  }

  void load_b(Graph& graph) const {
    graph.load(*files_.b, b_, [&](Index strip, Index number) {
      transpose_tile(graph, b_(strip, number), true, matrix_.position_of(strip));
      if (!is_divided_) return;
      graph.task("divide rows", update(b_(strip, number)), read((*sizes_)(strip, 0)))
          .near(matrix_.position_of(strip))
          .cpu([](View<T> b, View<const double> sizes) {
            workload::for_each_index({b.cols, b.rows}, [&](Index column, Index n) {
              T& value = column_of(b, column)[n];
              value = static_cast<T>(Wide<T>(value) / sizes.data[n]);
            });
          });
    });
  }

  /// The total, and then a block for each strip.
  Matrix<Norms> declare_norms(Graph& graph) const {
    return workload::temporary<Norms>(runtime_, graph, {matrix_.blocking.strips() + 1, panel.width},
                                      {1, panel.width});
  }

  template <class Element>
  void add_norms(Graph& graph, Block<Element> values, const Matrix<Norms>& parts) const {
    const Block<Norms> part = parts(values.row + 1, 0);
    graph.task("norm", read(values), write(part))
        .near(matrix_.position_of(values.row))
        .cpu([this](View<const Element> of, View<Norms> to) {
          std::fill_n(to.data, to.cols, Norms{});
          panel.for_each_active([&](Index column) {
            const Element* data = column_of(of, column);
            to.data[column] = norms_of(of.rows, [&](Index n) { return data[n]; });
          });
        });
    add_part(graph, part, parts);
  }

  /// Those of `values` with divided rows, or with whole ones again if the system's are divided.
  template <class Element>
  void add_rescaled_norms(Graph& graph, Block<Element> values, const Matrix<Norms>& parts) const {
    if (!sizes_) return;
    const Block<Norms> part = parts(values.row + 1, 0);
    graph.task("rescaled norm", read(values), read((*sizes_)(values.row, 0)), write(part))
        .near(matrix_.position_of(values.row))
        .cpu([this, undo = is_divided_](View<const Element> of, View<const double> sizes,
                                        View<Norms> to) {
          std::fill_n(to.data, to.cols, Norms{});
          panel.for_each_active([&](Index column) {
            to.data[column] = norms_of(of.rows, [&](Index n) {
              const Wide<T> value = column_of(of, column)[n];
              return undo ? value * sizes.data[n] : value / sizes.data[n];
            });
          });
        });
    add_part(graph, part, parts);
  }

  void fetch_norms(Graph& graph, const Matrix<Norms>& as_stored, const Matrix<Norms>& rescaled,
                   FetchedNorms& to) const {
    graph.fetch(as_stored(0, 0), (is_divided_ ? to.scaled : to.plain).data());
    if (sizes_) graph.fetch(rescaled(0, 0), (is_divided_ ? to.plain : to.scaled).data());
  }
  RowNorms completed(const FetchedNorms& fetched, Index column) const {
    return {fetched.plain[column], (sizes_ ? fetched.scaled : fetched.plain)[column]};
  }

  static void add_part(Graph& graph, Block<Norms> part, const Matrix<Norms>& parts) {
    graph.task("sum", update(parts(0, 0)), read(part))
        .cpu([](View<Norms> to, View<const Norms> from) {
          for (Index column = 0; column < to.cols; ++column) {
            to.data[column] = {std::hypot(to.data[column].two, from.data[column].two),
                               std::max(to.data[column].most, from.data[column].most)};
          }
        });
  }

  const SystemFiles& files_;
  Matrix<T> b_;
  std::optional<Matrix<double>> sizes_;  ///< Of the rows.
  bool is_divided_ = false;
  std::optional<IncompleteFactors<T>> factors_;
};

}  // namespace

void SystemFiles::record(Runtime& runtime, Graph& graph, Index tile) const {
  with_scalar(scalar, [&]<class T>(T) {
    const Matrix<T> solution = runtime.matrix<T>(size, {tile, 1});
    if (b) graph.load(*b, runtime.matrix<T>(size, {tile, 1}));
    if (x0) graph.load(*x0, solution);
    if (output) graph.save(solution, *output);
  });
  if (modes) graph.load(*modes, runtime.matrix<double>(modes->size(), {4096, modes->size().cols}));
}

void System::prepare(Graph& graph) const {
  Space::prepare(graph);
  if (multigrid) graph.reserve(multigrid->heap_bytes());
}

std::unique_ptr<System> System::create(Runtime& runtime, const SparseMatrix& matrix,
                                       const SystemFiles& files, const Needs& needs, Panel& panel,
                                       std::size_t scalars) {
  return with_scalar(files.scalar, [&]<class T>(T) -> std::unique_ptr<System> {
    return std::make_unique<TypedSystem<T>>(runtime, matrix, files, needs, panel, scalars);
  });
}

}  // namespace outcore::sparse
