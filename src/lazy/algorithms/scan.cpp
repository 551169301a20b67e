/// A scan runs through each line of blocks in order, and hands its last elements on in a small
/// block. So it never needs an exchange, and its results are those of a serial loop.

#include <fmt/core.h>

#include "lazy/algorithms/lines.h"
#include "support/scalars.h"

namespace outcore::lazy {
namespace {

/// `carried` has an element for each line. It is not read for the first block.
using ScanKernel = void (*)(const Lines& lines, bool is_first, const std::byte* from, std::byte* to,
                            std::byte* carried);

template <Reduction reduction, class T>
T combine_in_scan(T a, T b) {
  // NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself
  if constexpr (reduction == Reduction::sum) return a + b;
  if constexpr (reduction == Reduction::min) return a <= b || a != a ? a : b;
  if constexpr (reduction == Reduction::max) return a >= b || a != a ? a : b;
  // NOLINTEND(misc-redundant-expression)
  if constexpr (reduction == Reduction::prod && std::is_arithmetic_v<T>) return a * b;
  if constexpr (reduction == Reduction::prod && !std::is_arithmetic_v<T>) {
    // NumPy does not recover infinities from NaN, as the standard library does.
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }
}

template <Reduction reduction, class T>
void scan_tile(const Lines& lines, bool is_first, const std::byte* from, std::byte* to,
               std::byte* carried) {
  const auto [outer, length, inner] = lines;
  for (Index o = 0; o < outer; ++o) {
    const T* in = typed<T>(from) + o * length * inner;
    T* out = typed<T>(to) + o * length * inner;
    T* last = typed<T>(carried) + o * inner;
    for (Index i = 0; i < inner; ++i)
      out[i] = is_first ? in[i] : combine_in_scan<reduction>(last[i], in[i]);
    if (inner == 1) {
      T running = out[0];
      for (Index j = 1; j < length; ++j)
        out[j] = running = combine_in_scan<reduction>(running, in[j]);
    } else {
      for (Index j = inner; j < length * inner; j += inner) {
        for (Index i = j; i < j + inner; ++i)
          out[i] = combine_in_scan<reduction>(out[i - inner], in[i]);
      }
    }
    std::copy_n(out + (length - 1) * inner, inner, last);
  }
}

template <Reduction reduction>
ScanKernel scan_kernel(Scalar scalar) {
  if (scalar == Scalar::float32) return scan_tile<reduction, float>;
  if (scalar == Scalar::float64) return scan_tile<reduction, double>;
  if constexpr (reduction == Reduction::sum || reduction == Reduction::prod) {
    if (scalar == Scalar::complex64) return scan_tile<reduction, std::complex<float>>;
    if (scalar == Scalar::complex128) return scan_tile<reduction, std::complex<double>>;
  } else {
    if (is_complex(scalar)) refuse_operands("scan", "complex numbers have no least or greatest");
    if (scalar == Scalar::int64) return scan_tile<reduction, std::int64_t>;
  }
  // Unsigned arithmetic wraps around, and gives signed sums and products the right bits too.
  return scan_tile<reduction, std::uint64_t>;
}

ScanKernel scan_kernel(Reduction reduction, Scalar scalar) {
  if (reduction == Reduction::sum) return scan_kernel<Reduction::sum>(scalar);
  if (reduction == Reduction::prod) return scan_kernel<Reduction::prod>(scalar);
  if (reduction == Reduction::min) return scan_kernel<Reduction::min>(scalar);
  if (reduction == Reduction::max) return scan_kernel<Reduction::max>(scalar);
  refuse_operands("scan", "it takes sum, prod, min or max");
}

class ScanOperation final : public Operation {
 public:
  ScanOperation(Reduction reduction, ArrayType type, std::size_t axis)
      : reduction_(reduction),
        type_(std::move(type)),
        axis_(axis),
        kernel_(scan_kernel(reduction, type_.scalar)) {}

  std::string identity() const override {
    return fmt::format("scan({} {})", static_cast<int>(reduction_), axis_);
  }

  std::vector<Blocks> lower(Lowering& lowering,
                            const std::vector<Expression>& operands) const override {
    const Blocks x = blocks_of(lowering, operands[0]);
    const Cuts& cuts = x.cuts();
    const Array result = lowering.temporary(type_.scalar, cuts);
    const Array carried =
        lowering.temporary(type_.scalar, Cuts(with_length(cuts.shape(), axis_, 1), cuts.tile()));
    const auto make = [=, &lowering, axis = axis_, kernel = kernel_,
                       added = Shape(carried.cuts().blocks())](Index number) mutable {
      const BlockLine at(cuts, axis, number);
      for (Index& n = added[at.line]; n <= at.position; ++n) {
        const Index block = at.block(cuts, axis, n);
        const Block<std::byte> from = x[block];
        const Shape size = cuts.part(block).size;
        const auto carry = n == 0 ? write(carried.block(at.line)) : update(carried.block(at.line));
        lowering.graph()
            .task("scan", write(result.block(block)), read(from), carry)
            .flops(8 * static_cast<double>(product_of(size)), Arithmetic::vector)
            .cpu([kernel, lines = Lines(size, axis), is_first = n == 0](auto to, auto in,
                                                                        auto last) {
              kernel(lines, is_first, in.data, to.data, last.data);
            });
      }
      return result.block(number);
    };
    return {Blocks(type_.scalar, cuts, make)};
  }

  bool compute_small(const std::vector<const std::byte*>& operands,
                     const std::vector<std::byte*>& results) const override {
    const Lines lines(type_.shape, axis_);
    std::vector<std::byte> carried(lines.count() * element_bytes(type_.scalar));
    if (lines.length > 0) kernel_(lines, true, operands[0], results[0], carried.data());
    return true;
  }

 private:
  Reduction reduction_;
  ArrayType type_;
  std::size_t axis_;
  ScanKernel kernel_;
};

}  // namespace

Expression scan(Reduction reduction, const Expression& x, std::size_t axis) {
  require_axis("scan", x, axis);
  Scalar wide = x.scalar();
  if (wide == Scalar::boolean) reduction = reduction == Reduction::sum ? Reduction::max : reduction;
  if (is_half(wide)) wide = Scalar::float32;
  if (!is_computed_in(wide)) wide = is_signed(wide) ? Scalar::int64 : Scalar::uint64;
  const ArrayType type{wide, x.shape()};
  const auto operation = std::make_shared<ScanOperation>(reduction, type, axis);
  return cast(lazy::apply(operation, {cast(x, wide)}, {type})[0], x.scalar());
}

}  // namespace outcore::lazy
