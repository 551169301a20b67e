#include "workloads/multifrontal/numeric/vectors.h"

#include <array>
#include <limits>
#include <numeric>

#include "workloads/dense/scalars.h"
#include "workloads/multifrontal/numeric/substitution.h"

namespace outcore::multifrontal {
namespace {

template <class T>
using ByColumn = std::array<T, widest_panel>;

void raise_to(double& most, double value) { most = std::max(most, value); }

/// Returns the largest scaled unknown of each column.
template <class T>
ByColumn<double> measure_unknowns(View<const T> x, const Scale* scales, Measure* measures) {
  ByColumn<double> largest{};
  for (Index i = 0; i < x.rows; ++i) {
    const double unit = 1 / scales[i].column;
    for (Index j = 0; j < x.cols; ++j) {
      const double size = dense::magnitude(x(i, j));
      raise_to(measures[j].largest_unknown,
               std::isnan(size) ? std::numeric_limits<double>::infinity() : size);
      raise_to(largest[j], size * unit);
      measures[j].scaled_solution += size * unit * size * unit;
    }
  }
  return largest;
}

template <class T>
void measure_columns(const Pattern& a, const T* values, const Scale* scales, View<const T> b,
                     View<const T> x, View<T> r, Measure* measures) {
  using dense::magnitude;
  std::fill_n(measures, x.cols, Measure{});
  const ByColumn<double> largest = measure_unknowns(x, scales, measures);
  const double negligible = std::min(1e-6, 1000 * 0x1p-52 * static_cast<double>(a.order));
  for (Index i = 0; i < a.order; ++i) {
    const double scale = scales[i].row;
    double row_norm = 0;
    for (Index n = a.starts[i]; n < a.starts[i + 1]; ++n) row_norm += magnitude(values[n]);
    for (Index j = 0; j < x.cols; ++j) {
      T left = b(i, j);
      double terms = magnitude(left);
      Measure& measure = measures[j];
      raise_to(measure.largest_side, terms);
      for (Index n = a.starts[i]; n < a.starts[i + 1]; ++n) {
        const T term = times(values[n], x(a.columns[n], j));
        left -= term;
        terms += magnitude(term);
      }
      r(i, j) = left;
      if (left == T{}) continue;
      const double size =
          is_finite(left) ? magnitude(left) : std::numeric_limits<double>::infinity();
      const double error = size / terms;
      raise_to(measure.largest_residual, size);
      raise_to(measure.componentwise, error);
      raise_to(measure.relaxed, terms * scale > negligible * largest[j]
                                    ? error
                                    : size / (terms + largest[j] / scale));
      if (terms > negligible * row_norm * measure.largest_unknown) raise_to(measure.evident, error);
      measure.scaled_residual += size * scale * size * scale;
    }
  }
  for (Measure& measure : std::span(measures, x.cols)) {
    measure.scaled_residual = std::sqrt(measure.scaled_residual);
    measure.scaled_solution = std::sqrt(measure.scaled_solution);
  }
}

/// For each column, the multiple of `basis` that lies nearest to `vector`.
template <class T>
ByColumn<T> project(View<const T> basis, View<const T> vector, const Scale* scales) {
  ByColumn<T> multiples{};
  ByColumn<double> squares{};
  for (Index i = 0; i < basis.rows; ++i) {
    for (Index j = 0; j < basis.cols; ++j) {
      const T element = basis(i, j) * scales[i].row;
      multiples[j] += times(conjugate(element), vector(i, j) * scales[i].row);
      squares[j] += std::real(times(conjugate(element), element));
    }
  }
  for (Index j = 0; j < basis.cols; ++j)
    multiples[j] = squares[j] > 0 ? multiples[j] / squares[j] : T{};
  return multiples;
}

template <class T>
void add_multiples(double sign, const ByColumn<T>& multiples, View<const T> from, View<T> to) {
  for (Index i = 0; i < to.rows; ++i) {
    for (Index j = 0; j < to.cols; ++j) to(i, j) += times(sign * multiples[j], from(i, j));
  }
}

template <class T, class Element>
SegmentRows<T> all_rows_of(Views<Element> segments, int shift) {
  SegmentRows<T> rows(shift, segments[0].cols);
  rows.add(~Segments{0} >> (most_segments - segments.size()), segments);
  return rows;
}

}  // namespace

template <class T>
template <class Kernel, class... Accesses>
void VectorTasks<T>::add_pass_over_matrix(const char* name, Index columns, const Kernel& kernel,
                                          const Accesses&... accesses) const {
  graph_
      .task(name, read(a_.starts.block()), read(a_.columns.block()), read(a_.values<T>()),
            read(a_.scales.block()), accesses...)
      .touches(
          static_cast<double>(2 * sizeof(T) * columns * (outline_.nonzeros + 4 * outline_.order)))
      .near(0)
      .cpu([kernel, order = outline_.order](auto starts, auto indices, auto values, auto scales,
                                            auto... views) {
        kernel(Pattern{order, starts.data, indices.data}, values.data, scales.data, views...);
      });
}

template <class T>
void VectorTasks<T>::sum_rows(Block<T> b) const {
  const auto kernel = [](const Pattern& a, const T* values, const Scale*, View<T> sums) {
    for (Index i = 0; i < a.order; ++i)
      sums.data[i] = std::accumulate(values + a.starts[i], values + a.starts[i + 1], T{});
  };
  add_pass_over_matrix("sum rows", 1, kernel, write(b));
}

template <class T>
void VectorTasks<T>::draw_probes(Block<T> b) const {
  graph_.task("draw probes", write(b), read(a_.scales.block()))
      .near(0)
      .cpu([](View<T> sides, View<const Scale> scales) {
        for (Index i = 0; i < sides.rows; ++i) {
          for (Index j = 0; j < random_probes; ++j)
            sides(i, j) = dense::signed_probe(j, i) / scales.data[i].row;
          sides(i, random_probes) = 1;
        }
      });
}

template <class T>
void VectorTasks<T>::scatter(Block<T> from, const Matrix<T>& segments, Index first) const {
  graph_
      .task("scatter", update(segments.column(0)), read(from), read(a_.scales.block()),
            read(a_.positions.block()))
      .near(0)
      .cpu([first, shift = outline_.segment_shift](Views<T> to, View<const T> r, auto scales,
                                                   auto positions) {
        const SegmentRows<T> rows = all_rows_of<T>(to, shift);
        for (Index i = 0; i < r.rows; ++i) {
          T* row = rows[positions.data[i].row] + first;
          for (Index j = 0; j < r.cols; ++j) row[j] = r(i, j) * scales.data[i].row;
        }
      });
}

template <class T>
void VectorTasks<T>::gather_and_add(const Matrix<T>& segments, Index first, bool conjugates,
                                    Block<T> to) const {
  graph_
      .task("gather", update(to), read(segments.column(0)), read(a_.scales.block()),
            read(a_.positions.block()))
      .near(0)
      .cpu([first, conjugates, shift = outline_.segment_shift](View<T> x, Views<const T> from,
                                                               auto scales, auto positions) {
        const SegmentRows<T> rows = all_rows_of<T>(from, shift);
        for (Index i = 0; i < x.rows; ++i) {
          const T* row = rows[positions.data[i].column] + first;
          for (Index j = 0; j < x.cols; ++j)
            x(i, j) += (conjugates ? conjugate(row[j]) : row[j]) * scales.data[i].column;
        }
      });
}

template <class T>
void VectorTasks<T>::measure(Block<T> b, Block<T> x, Block<T> r, Block<Measure> measures) const {
  const auto kernel = [](const Pattern& a, const T* values, const Scale* scales, auto sides,
                         auto unknowns, View<T> residuals, View<Measure> found) {
    measure_columns<T>(a, values, scales, sides, unknowns, residuals, found.data);
  };
  add_pass_over_matrix("residual", x.extent.cols, kernel, read(b), read(x), write(r),
                       write(measures));
}

template <class T>
void VectorTasks<T>::find_image(Block<T> direction, Block<T> image) const {
  const auto kernel = [](const Pattern& a, const T* values, const Scale* scales, View<T> d,
                         View<T> w) {
    for (Index j = 0; j < d.cols; ++j) {
      // No square of an element may overflow or vanish, whatever the size of B.
      double largest = 0;
      for (Index i = 0; i < a.order; ++i)
        raise_to(largest, dense::magnitude(d(i, j)) / scales[i].column);
      for (Index i = 0; largest > 0 && i < a.order; ++i) d(i, j) /= largest;
      for (Index i = 0; i < a.order; ++i) {
        T sum{};
        for (Index n = a.starts[i]; n < a.starts[i + 1]; ++n)
          sum += times(values[n], d(a.columns[n], j));
        w(i, j) = sum;
      }
    }
  };
  add_pass_over_matrix("image", image.extent.cols, kernel, update(direction), write(image));
}

template <class T>
void VectorTasks<T>::orthogonalise(Block<T> direction, Block<T> image, Block<T> old_direction,
                                   Block<T> old_image) const {
  graph_
      .task("orthogonalise", update(direction), update(image), read(old_direction), read(old_image),
            read(a_.scales.block()))
      .near(0)
      .cpu([](View<T> d, View<T> w, View<const T> old_d, View<const T> old_w, auto scales) {
        const ByColumn<T> multiples = project<T>(old_w, w, scales.data);
        add_multiples(-1, multiples, old_d, d);
        add_multiples(-1, multiples, old_w, w);
      });
}

template <class T>
void VectorTasks<T>::advance(Block<T> direction, Block<T> image, Block<T> r, Block<T> x) const {
  graph_.task("advance", update(x), read(direction), read(image), read(r), read(a_.scales.block()))
      .near(0)
      .cpu([](View<T> unknowns, View<const T> d, View<const T> w, View<const T> left, auto scales) {
        add_multiples(1, project<T>(w, left, scales.data), d, unknowns);
      });
}

#define INSTANTIATE(T) template class VectorTasks<T>;
OUTCORE_FOR_EACH_WIDE_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::multifrontal
