#include "workloads/sparse/krylov/space.h"

#include <array>

#include "runtime/tasks.h"
#include "support/scalars.h"
#include "workloads/sparse/kernels.h"
#include "workloads/sparse/krylov/host_program.h"

namespace outcore::sparse {
namespace {

constexpr Index most_sums = Program::most_instructions;

std::array<Complex, most_sums> add_up(Views<const Complex> parts, Index column) {
  std::array<Complex, most_sums> sums{};
  for (Index part = 0; part < parts.size(); ++part) {
    for (Index n = 0; n < most_sums; ++n) sums[n] += parts[part](column, n);
  }
  return sums;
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

Scalars scalars_in(View<Complex> block, Index column) {
  return {&block(column, 0), static_cast<std::size_t>(block.cols)};
}

}  // namespace

Space::Space(Runtime& runtime, const SparseMatrix& matrix, const VectorKind& kind,
             std::size_t scalars)
    : runtime_(runtime),
      matrix_(matrix),
      kind_(kind),
      multiplier_(runtime, matrix, kind.needs,
                  bytes_of(kind.scalar) * matrix.blocking.tile.rows * kind.panel->width),
      scalars_(runtime.matrix<Complex>({kind.panel->width, static_cast<Index>(scalars)},
                                       {kind.panel->width, static_cast<Index>(scalars)})),
      seen_(kind.panel->width * scalars) {}

Vector Space::declare(Index columns) const {
  return with_scalar(kind_.scalar, [&]<class T>(T) {
    return Vector{runtime_.matrix<T>(
        {matrix_.blocking.size.rows, columns},
        {matrix_.blocking.tile.rows, std::clamp<Index>(columns, 1, kind_.panel->width)})};
  });
}

VectorId Space::adopt(Vector vector) {
  vectors_.push_back(std::move(vector));
  return static_cast<VectorId>(vectors_.size() - 1);
}

void Space::drop(VectorId first) {
  vectors_.erase(vectors_.begin() + static_cast<Index>(first), vectors_.end());
}

template <class T>
void Space::combine_as(Graph& graph, Index strip, std::span<const Operation> operations,
                       std::size_t group) {
  const Compiled compiled(operations);
  std::vector<Block<T>> only_read;
  std::vector<Block<T>> changed;
  Index elements = 0;
  for (const VectorId id : compiled.vectors) {
    const bool changes = only_read.size() + compiled.changed == compiled.vectors.size();
    const Block<T> tile = (*this)[id].tile<T>(strip);
    (changes ? changed : only_read).push_back(tile);
    elements += tile.extent.rows * tile.extent.cols * (changes ? 2 : 1);
  }
  std::vector<Block<Complex>> sums;
  if (compiled.has_sums) sums.push_back(sums_of(strip, group));
  auto task = graph.task(Combine::name, read(scalars_(0, 0)), read(only_read), update(changed),
                         kind_.needs.least_device_memory > 0 ? write(sums) : update(sums));
  task.touches(static_cast<double>(elements * sizeof(T)))
      .near(matrix_.position_of(strip))
      .cpu([program = compiled.program, panel = kind_.panel](auto... views) {
        panel->for_each_active([&](Index column) { run_program<T>(program, column, views...); });
      });
  if constexpr (is_real<T>) {
    if (kind_.panel->width == 1) add_gpu_kernel(task, scalar_of<T>(), Combine{compiled.program});
  }
}

void Space::combine(Graph& graph, Index strip, std::span<const Operation> operations,
                    std::size_t group) {
  with_scalar(kind_.scalar, [&]<class T>(T) { combine_as<T>(graph, strip, operations, group); });
}

void Space::multiply(Graph& graph, Index strip, const Multiplier& by, const Vector& from,
                     VectorId to) {
  with_scalar(kind_.scalar, [&]<class T>(T) {
    by.record(graph, strip, from.as<T>(), from.tile_column, (*this)[to].tile<T>(strip), true,
              kind_.panel);
  });
}

void Space::prepare(Graph& graph) const {
  graph.phase("iterating");
  graph.keep_order();
  keep_to_one_kind_of_processor(graph);
  graph.reserve(matrix_.heap_bytes());
}

Block<Complex> Space::sums_of(Index strip, std::size_t group) {
  // The blocks past the strips' are the tree's inner nodes.
  const Index blocks = matrix_.blocking.strips() + matrix_.blocking.strips() / (fan_in - 1) + 8;
  const Index width = kind_.panel->width;
  while (sums_.size() <= group)
    sums_.push_back(runtime_.matrix<Complex>({blocks * width, most_sums}, {width, most_sums}));
  return sums_[group](strip, 0);
}

void Space::for_each_strip(const std::function<void(Index)>& visit) const {
  for (Index strip = 0; strip < matrix_.blocking.strips(); ++strip) visit(strip);
}

void Space::sweep(Graph& graph, VectorId from, VectorId to,
                  const std::function<void(Index)>& before,
                  const std::function<void(Index)>& after) {
  Index ready = 0;
  for_each_strip([&](Index strip) {
    // A rank must not wait for the end of its neighbour's sweep.
    Index needed = runtime_.ranks() > 1 ? matrix_.blocking.strips() - 1 : strip;
    for (const Piece& piece : matrix_.strip(strip)) {
      if (!piece.tiles.empty()) needed = std::max<Index>(needed, piece.tiles.back());
    }
    while (ready <= needed) before(ready++);
    multiply(graph, strip, multiplier_, (*this)[from], to);
    after(strip);
  });
}

void Space::reduce(Graph& graph, std::function<void(std::span<const Complex>, Scalars)> use,
                   std::size_t group) {
  Index next = 0;
  Index end = matrix_.blocking.strips();
  const auto take = [&] {
    std::vector<Block<Complex>> parts;
    while (next < end && parts.size() < fan_in) parts.push_back(sums_of(next++, group));
    return parts;
  };
  while (end - next > static_cast<Index>(fan_in)) {
    const auto parts = take();
    graph.task("sum", update(sums_of(end++, group)), read(parts))
        .cpu([](View<Complex> to, auto from) {
          for (Index column = 0; column < to.rows; ++column)
            std::copy_n(add_up(from, column).begin(), most_sums, &to(column, 0));
        });
  }
  graph.task("sum", update(scalars_(0, 0)), read(take()))
      .cpu([use = std::move(use), panel = kind_.panel](View<Complex> to, auto from) {
        panel->for_each_active(
            [&](Index column) { use(add_up(from, column), scalars_in(to, column)); });
      });
}

void Space::compute(Graph& graph, std::function<void(Index, Scalars)> change) const {
  graph.task("scalars", update(scalars_(0, 0)))
      .cpu([change = std::move(change), panel = kind_.panel](View<Complex> to) {
        panel->for_each_active([&](Index column) {
          to(column, one) = 1;
          change(column, scalars_in(to, column));
        });
      });
}

void Space::fetch(Graph& graph) { graph.fetch(scalars_(0, 0), seen_.data()); }

std::span<const Complex> Space::seen(Index column) const {
  const auto count = static_cast<std::size_t>(scalars_.size().cols);
  return std::span(seen_).subspan(column * count, count);
}

}  // namespace outcore::sparse
