/// Each instruction in turn takes a stretch that is short enough to stay in the first cache.

#include "workloads/sparse/krylov/host_program.h"

#include <array>
#include <numeric>

#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/sparse/matrix/panel.h"

namespace outcore::sparse {
namespace {

constexpr Index stretch = 128;
/// Independent partial sums, so that the compiler may add them side by side.
constexpr Index partial_sums = 8;

template <class T>
T narrowed(std::complex<double> scalar) {
  if constexpr (is_real<T>) {
    return static_cast<T>(scalar.real());
  } else {
    return static_cast<T>(scalar);
  }
}

template <class T, class Left, class Term>
Wide<T> sum_of(const Left& left, const Term& term, Index count) {
  std::array<Wide<T>, partial_sums> sums{};
  const auto product = [&](Index n) { return times<Wide<T>>(conjugate(left(n)), term(n)); };
  Index n = 0;
  for (; n + partial_sums <= count; n += partial_sums) {
    for (Index k = 0; k < partial_sums; ++k) sums[k] += product(n + k);
  }
  for (; n < count; ++n) sums[0] += product(n);
  return std::accumulate(sums.begin(), sums.end(), Wide<T>{});
}

template <class T, class Term>
void set(T* target, T factor, const Term& term, const T* keep, Index count) {
  if (keep == nullptr) {
    for (Index n = 0; n < count; ++n) target[n] = times(factor, term(n));
    return;
  }
  const T kept = *keep;
  for (Index n = 0; n < count; ++n) target[n] = times(factor, term(n)) + times(kept, target[n]);
}

}  // namespace

template <class T>
void run_program(const Program& program, Index column, View<const std::complex<double>> scalars,
                 Views<const T> read, Views<T> changed, Views<std::complex<double>> sums) {
  std::array<const T*, Program::most_vectors> vectors{};
  for (Index n = 0; n < read.size(); ++n) vectors[n] = column_of(read[n], column);
  for (Index n = 0; n < changed.size(); ++n)
    vectors[read.size() + n] = column_of(changed[n], column);
  const Index length = read.size() > 0 ? read[0].rows : changed[0].rows;
  std::array<Wide<T>, Program::most_instructions> totals{};

  for (Index first = 0; first < length; first += stretch) {
    const Index count = std::min(stretch, length - first);
    auto total = totals.begin();
    for (const Instruction& step : std::span(program.instructions, program.length)) {
      const auto apply = [&](const auto& term) {
        if (step.is_sum) {
          const auto target = [left = vectors[step.target] + first](Index n) { return left[n]; };
          *total++ +=
              step.is_square ? sum_of<T>(term, term, count) : sum_of<T>(target, term, count);
          return;
        }
        const T keep = narrowed<T>(scalars(column, step.keep));
        set(column_of(changed[step.target - read.size()], column) + first,
            narrowed<T>(scalars(column, step.factor)), term, step.keep == zero ? nullptr : &keep,
            count);
      };
      const T* source = vectors[step.source] + first;
      if (step.weight == Instruction::none) {
        apply([source](Index n) { return source[n]; });
      } else {
        apply([source, weight = vectors[step.weight] + first](Index n) {
          return times(source[n], weight[n]);
        });
      }
    }
  }
  if (sums.size() > 0) std::copy(totals.begin(), totals.end(), &sums[0](column, 0));
}

#define OUTCORE_INSTANTIATE(T)                                                       \
  template void run_program(const Program&, Index, View<const std::complex<double>>, \
                            Views<const T>, Views<T>, Views<std::complex<double>>);
OUTCORE_FOR_EACH_SCALAR(OUTCORE_INSTANTIATE)
#undef OUTCORE_INSTANTIATE

}  // namespace outcore::sparse
