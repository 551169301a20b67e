#include "workloads/sparse/krylov/system.h"

#include "runtime/needs.h"
#include "runtime/tasks.h"
#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/kernels.h"
#include "workloads/sparse/krylov/host_program.h"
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

/// The program for `operations`, and its vectors: those that are only read, then those that change.
struct Compiled {
  explicit Compiled(std::span<const Operation> operations) {
    const auto note = [&](VectorId id) {
      if (id != VectorId::none && std::find(vectors.begin(), vectors.end(), id) == vectors.end())
        vectors.push_back(id);
    };
    for (const Operation& step : operations) note(step.is_sum ? VectorId::none : step.target);
    changed = vectors.size();
    for (const Operation& step : operations) {
      for (const VectorId id : {step.target, step.source, step.weight}) note(id);
      has_sums |= step.is_sum;
    }
    std::reverse(vectors.begin(), vectors.end());
    const auto number = [&](VectorId id) {
      const auto found = std::find(vectors.begin(), vectors.end(), id);
      return found == vectors.end() ? Instruction::none
                                    : static_cast<std::uint8_t>(found - vectors.begin());
    };
    for (const Operation& step : operations) {
      program.instructions[program.length++] = {step.is_sum,
                                                step.is_square,
                                                number(step.target),
                                                number(step.source),
                                                number(step.weight),
                                                step.factor,
                                                step.keep};
    }
  }

  Program program;
  std::vector<VectorId> vectors;
  std::size_t changed = 0;
  bool has_sums = false;
};

template <class T>
class TypedSystem final : public System {
 public:
  TypedSystem(Runtime& runtime, const SparseMatrix& matrix, const SystemFiles& files,
              const Needs& needs, std::size_t scalars)
      : System(runtime, matrix, scalars),
        files_(files),
        has_devices_(needs.least_device_memory > 0),
        multiplier_(runtime, matrix, needs, sizeof(T) * matrix.blocking.tile.rows),
        b_(declare<T>(files.size.cols)),
        vectors_{declare<T>(files.size.cols), declare<T>(1)} {}

  VectorId vector() override {
    vectors_.push_back(declare<T>(1));
    return static_cast<VectorId>(vectors_.size() - 1);
  }
  void drop(VectorId first) override {
    vectors_.erase(vectors_.begin() + static_cast<Index>(first), vectors_.end());
  }

  void combine(Graph& graph, Index strip, std::span<const Operation> operations,
               std::size_t group) override {
    const Compiled compiled(operations);
    std::vector<Block<T>> only_read;
    std::vector<Block<T>> changed;
    for (const VectorId id : compiled.vectors) {
      (only_read.size() + compiled.changed < compiled.vectors.size() ? only_read : changed)
          .push_back(tile(id, strip));
    }
    std::vector<Block<Complex>> sums;
    if (compiled.has_sums) sums.push_back(sums_of(strip, group));
    auto task = graph.task(Combine::name, read(scalars_(0, 0)), read(only_read), update(changed),
                           has_devices_ ? write(sums) : update(sums));
    task.touches(static_cast<double>((compiled.vectors.size() + compiled.changed) * sizeof(T) *
                                     tile(x, strip).extent.rows))
        .near(matrix_.position_of(strip))
        .cpu([program = compiled.program](auto... views) { run_program<T>(program, views...); });
    if constexpr (is_real<T>) add_gpu_kernel(task, scalar_of<T>(), Combine{compiled.program});
  }

  void multiply(Graph& graph, Index strip, VectorId from, VectorId to) override {
    multiplier_.record(graph, strip, at(from), 0, tile(to, strip), true);
  }

  void substitute(Graph& graph, Index strip, VectorId from, VectorId to) override {
    factors_->substitute(graph, strip, tile(from, strip), tile(to, strip));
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
    sizes_ = declare<double>(1);
    run("scaling", [&](Graph& graph) { find_row_sizes<T>(graph, matrix_, *sizes_); });
  }

  void divide_rows() override {
    is_divided_ = true;
    run("scaling", [&](Graph& graph) { sparse::divide_rows<T>(graph, matrix_, *sizes_); });
    vectors_[static_cast<std::size_t>(inverse_diagonal)] = declare<T>(1);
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
    vectors_[0] = declare<T>(files_.size.cols);
    run("reading", [&](Graph& graph) {
      if (files_.x0) graph.load(*files_.x0, at(x));
      if (files_.b) return load_b(graph);
      const Matrix<T> ones = declare<T>(1);
      graph.discard(ones);
      fill(graph, ones, 0, 1);
      for_each_strip(
          [&](Index strip) { multiplier_.record(graph, strip, ones, 0, b_(strip, 0), false); });
    });
  }

  RowNorms select(Index column) override {
    column_ = column;
    RowNorms of_b;
    run("checking", [&](Graph& graph) {
      const Matrix<Norms> parts = declare_norms(graph);
      const Matrix<Norms> rescaled = declare_norms(graph);
      for_each_strip([&](Index strip) {
        add_norms(graph, b_(strip, column), parts);
        add_rescaled_norms(graph, b_(strip, column), rescaled);
      });
      fetch_norms(graph, parts, rescaled, of_b);
    });
    return completed(of_b);
  }

  std::pair<RowNorms, Norms> residual(VectorId r, double unit) override {
    std::pair<RowNorms, Norms> found;
    run("checking", [&](Graph& graph) {
      const Matrix<Wide<T>> difference = declare<Wide<T>>(1);
      graph.discard(difference);
      const Matrix<T> target = r == VectorId::none ? declare<T>(1) : at(r);
      if (r == VectorId::none) graph.discard(target);
      const Matrix<Norms> of_r = declare_norms(graph);
      const Matrix<Norms> rescaled = declare_norms(graph);
      const Matrix<Norms> of_x = declare_norms(graph);
      for_each_strip([&](Index strip) {
        multiplier_.record(graph, strip, at(x), column_, difference(strip, 0), false);
        graph
            .task("residual", update(difference(strip, 0)), read(b_(strip, column_)),
                  write(target(strip, 0)))
            .near(matrix_.position_of(strip))
            .cpu([unit](View<Wide<T>> ax, View<const T> b, View<T> to) {
              for (Index n = 0; n < b.rows; ++n) {
                ax.data[n] = Wide<T>(b.data[n]) - ax.data[n];
                to.data[n] = static_cast<T>(ax.data[n] * unit);
              }
            });
        add_norms(graph, difference(strip, 0), of_r);
        add_rescaled_norms(graph, difference(strip, 0), rescaled);
        add_norms(graph, tile(x, strip), of_x);
      });
      fetch_norms(graph, of_r, rescaled, found.first);
      graph.fetch(of_x(0, 0), &found.second);
    });
    return {completed(found.first), found.second};
  }

  void clear_solution() override {
    run("checking", [&](Graph& graph) { fill(graph, at(x), column_, 0); });
  }

  void save() override {
    if (!files_.output) return;
    run("writing", [&](Graph& graph) {
      graph.save(at(x), *files_.output, files_.b ? files_.b->dimensions() : 1);
    });
  }

 private:
  template <class Element>
  Matrix<Element> declare(Index columns) const {
    return runtime_.matrix<Element>({files_.size.rows, columns}, {matrix_.blocking.tile.rows, 1});
  }
  const Matrix<T>& at(VectorId id) const { return vectors_[static_cast<std::size_t>(id)]; }
  Block<T> tile(VectorId id, Index strip) const { return at(id)(strip, id == x ? column_ : 0); }

  void run(std::string_view phase, const std::function<void(Graph&)>& record) const {
    Graph graph(runtime_);
    prepare(graph);
    graph.phase(phase);
    record(graph);
    graph.plan().run();
  }

  void fill(Graph& graph, const Matrix<T>& matrix, Index column, T value) const {
    for_each_strip([&](Index strip) {
      graph.task("fill", write(matrix(strip, column)))
          .near(matrix_.position_of(strip))
          .cpu([value](View<T> to) { std::fill_n(to.data, to.rows, value); });
    });
  }

  void load_b(Graph& graph) const {
    graph.load(*files_.b, b_, [&](Index strip, Index column) {
      if (!is_divided_) return;
      graph.task("divide rows", update(b_(strip, column)), read((*sizes_)(strip, 0)))
          .near(matrix_.position_of(strip))
          .cpu([](View<T> b, View<const double> sizes) {
            for (Index n = 0; n < b.rows; ++n)
              b.data[n] = static_cast<T>(Wide<T>(b.data[n]) / sizes.data[n]);
          });
    });
  }

  /// The total, and then a block for each strip.
  Matrix<Norms> declare_norms(Graph& graph) const {
    return workload::temporary<Norms>(runtime_, graph, {matrix_.blocking.strips() + 1, 1}, {1, 1});
  }

  template <class Element>
  void add_norms(Graph& graph, Block<Element> values, const Matrix<Norms>& parts) const {
    const Block<Norms> part = parts(values.row + 1, 0);
    graph.task("norm", read(values), write(part))
        .near(matrix_.position_of(values.row))
        .cpu([](View<const Element> of, View<Norms> to) {
          *to.data = norms_of(of.rows, [&](Index n) { return of.data[n]; });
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
        .cpu(
            [undo = is_divided_](View<const Element> of, View<const double> sizes, View<Norms> to) {
              *to.data = norms_of(of.rows, [&](Index n) {
                const Wide<T> value = of.data[n];
                return undo ? value * sizes.data[n] : value / sizes.data[n];
              });
            });
    add_part(graph, part, parts);
  }

  void fetch_norms(Graph& graph, const Matrix<Norms>& as_stored, const Matrix<Norms>& rescaled,
                   RowNorms& to) const {
    graph.fetch(as_stored(0, 0), is_divided_ ? &to.scaled : &to.plain);
    if (sizes_) graph.fetch(rescaled(0, 0), is_divided_ ? &to.plain : &to.scaled);
  }
  RowNorms completed(const RowNorms& fetched) const {
    return sizes_ ? fetched : RowNorms{fetched.plain, fetched.plain};
  }

  static void add_part(Graph& graph, Block<Norms> part, const Matrix<Norms>& parts) {
    graph.task("sum", update(parts(0, 0)), read(part))
        .cpu([](View<Norms> to, View<const Norms> from) {
          *to.data = {std::hypot(to.data->two, from.data->two),
                      std::max(to.data->most, from.data->most)};
        });
  }

  const SystemFiles& files_;
  bool has_devices_;
  Multiplier multiplier_;
  Matrix<T> b_;
  std::vector<Matrix<T>> vectors_;
  std::optional<Matrix<double>> sizes_;  ///< Of the rows.
  bool is_divided_ = false;
  Index column_ = 0;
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
}

std::unique_ptr<System> System::create(Runtime& runtime, const SparseMatrix& matrix,
                                       const SystemFiles& files, const Needs& needs,
                                       std::size_t scalars) {
  return with_scalar(files.scalar, [&]<class T>(T) -> std::unique_ptr<System> {
    return std::make_unique<TypedSystem<T>>(runtime, matrix, files, needs, scalars);
  });
}

}  // namespace outcore::sparse
