#include "workloads/multifrontal/analysis/survey.h"

#include "workloads/dense/scalars.h"

namespace outcore::multifrontal {

template <class T>
Survey survey_matrix(const Pattern& a, const T* values, Pool pool) {
  using dense::magnitude;
  constexpr double rounding = 0x1p-46;
  constexpr double strong = 4;
  Survey survey{.nonzeros = a.starts[a.order]};
  const auto roots = pool.take<double>(a.order);
  for (Row i = 0; i < a.order; ++i) {
    const Row* end = a.columns + a.starts[i + 1];
    const Row* found = std::lower_bound(a.columns + a.starts[i], end, i);
    const T diagonal = found != end && *found == i ? values[found - a.columns] : T{};
    roots[i] = std::sqrt(magnitude(diagonal));
    survey.zeros_on_diagonal += diagonal == T{} ? 1 : 0;
    survey.has_positive_diagonal &= std::real(diagonal) > 0;
  }
  survey.has_strong_diagonal = survey.zeros_on_diagonal == 0;
  // The rows come in turn, so each row's cursor only moves forward to the mirror images.
  const auto cursors = pool.take<Index>(a.order);
  std::copy_n(a.starts, a.order, cursors.begin());
  double total = 0;
  for (Row i = 0; i < a.order; ++i) {
    double sum = 0;
    for (Index n = a.starts[i]; n < a.starts[i + 1]; ++n) {
      const Row j = a.columns[n];
      Index& at = cursors[j];
      while (at < a.starts[j + 1] && a.columns[at] < i) ++at;
      const bool has_mirror = at < a.starts[j + 1] && a.columns[at] == i;
      const T mirror = has_mirror ? values[at] : T{};
      const double size = magnitude(values[n]);
      const double mean = roots[i] * roots[j];
      const double allowed = rounding * std::max(size, mean);
      survey.has_symmetric_pattern &= has_mirror;
      survey.is_hermitian &= magnitude(values[n] - conjugate(mirror)) <= allowed;
      survey.is_symmetric &= magnitude(values[n] - mirror) <= allowed;
      survey.has_strong_diagonal &= size <= strong * mean;
      sum += size;
      total += std::real(values[n]) + 1e-8 * size;
    }
    survey.has_dominant_diagonal &= sum <= (2 + rounding) * roots[i] * roots[i];
    survey.norm = std::max(survey.norm, sum);
  }
  survey.has_negative_sum = total < 0;
  return survey;
}

#define INSTANTIATE(T) template Survey survey_matrix(const Pattern&, const T*, Pool);
OUTCORE_FOR_EACH_WIDE_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::multifrontal
