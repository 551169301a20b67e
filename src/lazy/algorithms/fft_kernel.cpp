#include "lazy/algorithms/fft_kernel.h"

#include "support/pocketfft.h"

namespace outcore::lazy {
inline namespace algorithms {
namespace {

/// Longer lines are transformed one at a time, since a vector of them would leave the cache.
constexpr Index longest_in_vectors = 1 << 15;
/// So many vectors of neighbouring lines are copied at once, to use whole cache lines of the tile.
constexpr Index vectors_in_batch = 4;
constexpr Index slots_ahead = 24;

/// How the real numbers of a line lie in a tile.
enum class Form : std::uint8_t {
  real,
  complex,
  half_complex,  ///< Complex in the tile. pocketfft leaves out the imaginary parts that must be 0.
};

/// Lines of a tile, and buffers in each of which `lanes` of them are interleaved.
template <class T, Index lanes>
struct Batch {
  void load(const T* tile, const Lines& lines, Form form) const {
    copy(tile, lines, form, [](const T* in_tile, T* in_buffer, auto count) {
      std::memcpy(in_buffer, in_tile, count * sizeof(T));
    });
    for (Index v = 0; v < vectors; ++v)
      std::fill(buffer(v) + shared_slots(lines, form) * lanes, buffer(v + 1), T{});
  }

  void store(T* tile, const Lines& lines, Form form) const {
    for (Index n = 0; form == Form::half_complex && n < vectors * lanes; ++n) {
      T* line = tile + 2 * lines.offset(first + n);
      line[1] = line[2 * (lines.length - 1) * lines.inner + 1] = 0;
    }
    copy(tile, lines, form, [](T* in_tile, const T* in_buffer, auto count) {
      std::memcpy(in_tile, in_buffer, count * sizeof(T));
    });
  }

  /// Calls `move` for the real numbers that both the tile and the buffers have.
  template <class Element, class Move>
  void copy(Element* tile, const Lines& lines, Form form, const Move& move) const {
    const Index parts = form == Form::real ? 1 : 2;
    std::array<Element*, vectors_in_batch * lanes> starts{};
    for (Index n = 0; n < vectors * lanes; ++n) starts[n] = tile + parts * lines.offset(first + n);
    const bool is_dense = parts == 1 && first % lines.inner + vectors * lanes <= lines.inner;
    const Index skipped = form == Form::half_complex ? 1 : 0;
    for (Index slot = 0, end = shared_slots(lines, form); slot < end; ++slot) {
      const Index real = slot == 0 ? 0 : slot + skipped;
      const Index at = parts == 1 ? real * lines.inner : (real & ~1) * lines.inner + (real & 1);
      // The processor does not foresee steps from one page to another.
      if (lines.inner > 1 && slot + slots_ahead + 2 < end)
        __builtin_prefetch(starts[(real & 1) * (vectors * lanes - 1)] + at +
                           slots_ahead * lines.inner);
      for (Index v = 0; v < vectors; ++v) {
        T* vector = buffer(v) + slot * lanes;
        if (is_dense) {
          move(starts[v * lanes] + at, vector, std::integral_constant<Index, lanes>{});
          continue;
        }
        for (Index lane = 0; lane < lanes; ++lane)
          move(starts[v * lanes + lane] + at, vector + lane, std::integral_constant<Index, 1>{});
      }
    }
  }

  T* buffer(Index v) const { return buffers + v * slots * lanes; }
  Index shared_slots(const Lines& lines, Form form) const {
    if (form == Form::real) return std::min(slots, lines.length);
    return std::clamp<Index>(2 * lines.length - (form == Form::half_complex ? 1 : 0), 0, slots);
  }

  Index first;    ///< The number of its first line.
  Index vectors;  ///< How many buffers it has.
  Index slots;    ///< The real numbers of one line in a buffer.
  T* buffers;
};

bool uses_vectors(Index length, Index lines) { return length <= longest_in_vectors && lines > 1; }

template <class T>
class TileTransform {
 public:
  TileTransform(const LineTransform& how, const Lines& lines, const T* from, T* to, T* workspace)
      : how_(how), lines_(lines), from_(from), to_(to), workspace_(workspace) {
    if (how.is_real()) {
      real_plan_.emplace(how.length);
    } else {
      complex_plan_.emplace(how.length);
    }
  }

  /// Transforms the lines from `first` on, as far as they fill vectors. Returns the next line.
  template <class Vector>
  Index run(Index first) const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a single number is a vector of one lane
    constexpr Index lanes = sizeof(Vector) / sizeof(T);
    const bool is_forward = how_.is_forward();
    const Form time = real_plan_ ? Form::real : Form::complex;
    const Form frequency = real_plan_ ? Form::half_complex : Form::complex;
    const Index most = lanes > 1 && lines_.inner > 1 ? vectors_in_batch : 1;
    const auto scale = static_cast<T>(how_.scale);
    Lines results = lines_;
    results.length = how_.result_length();
    while (const Index vectors = std::min(most, (lines_.count() - first) / lanes)) {
      const Batch<T, lanes> batch{first, vectors, how_.length * (real_plan_ ? 1 : 2), workspace_};
      batch.load(from_, lines_, is_forward ? time : frequency);
      for (Index v = 0; v < vectors; ++v) {
        void* line = batch.buffer(v);
        if (real_plan_) {
          real_plan_->exec(static_cast<Vector*>(line), scale, is_forward);
        } else {
          complex_plan_->exec(static_cast<pocket::cmplx<Vector>*>(line), scale, is_forward);
        }
      }
      batch.store(to_, results, is_forward ? frequency : time);
      first += vectors * lanes;
    }
    return first;
  }

 private:
  LineTransform how_;
  Lines lines_;
  const T* from_;
  T* to_;
  T* workspace_;
  std::optional<pocket::pocketfft_r<T>> real_plan_;
  std::optional<pocket::pocketfft_c<T>> complex_plan_;
};

template <class T, class Vector>
void transform_tile(const LineTransform& how, const Lines& lines, const std::byte* from,
                    std::byte* to, std::byte* workspace) {
  const TileTransform<T> tile(how, lines, typed<T>(from), typed<T>(to), typed<T>(workspace));
  tile.template run<T>(uses_vectors(how.length, lines.count()) ? tile.template run<Vector>(0) : 0);
}

template <class T>
void rotate_tile(const Rotation& how, const ArrayPart& part, const std::complex<T>* from,
                 std::complex<T>* to) {
  const pocket::sincos_2pibyn<double> roots(how.order);
  const std::size_t last = part.size.size() - 1;
  const Index columns = part.size[last];
  for (Index n = 0, rows = Lines(part.size, last).outer; n < rows; ++n) {
    const bool is_product = how.power == Rotation::Power::product;
    const Index row = is_product ? part.begin[last - 1] + n % part.size[last - 1] : 0;
    for (Index column = part.begin[last]; column < part.begin[last] + columns; ++column) {
      const __uint128_t folded = std::min(column, how.fold - column);
      const auto root =
          roots[is_product ? row * column : static_cast<Index>(folded * folded % how.order)];
      const double sine = how.is_conjugate ? -root.i : root.i;
      const std::complex<double> x = *from++;
      *to++ = {static_cast<T>(x.real() * root.r - x.imag() * sine),
               static_cast<T>(x.real() * sine + x.imag() * root.r)};
    }
  }
}

}  // namespace

Blockwise::Memory LineTransform::memory(Index lines) const {
  const Index real_bytes = precision == Precision::float32 ? 4 : 8;
  const bool in_vectors = uses_vectors(length, lines);
  const Index lane_bytes = in_vectors ? Index{sizeof(FloatVector)} : real_bytes;
  const Index slots = is_real() ? length : 2 * length;
  const Index workspace = slots * lane_bytes * (in_vectors ? vectors_in_batch : 1);
  const auto factor = static_cast<Index>(pocket::util::largest_prime_factor(length));
  // A plan holds its twiddle factors, and a call allocates a second buffer. For a length with a
  // large prime factor, both serve a complex convolution of twice the length.
  if (factor <= length / factor) return {workspace, slots * (real_bytes + lane_bytes)};
  return {workspace, 2 * fast_length(2 * length) * 3 * (real_bytes + lane_bytes)};
}

void LineTransform::run(const Lines& lines, const std::byte* from, std::byte* to,
                        std::byte* workspace) const {
  if (precision == Precision::float32) {
    transform_tile<float, FloatVector>(*this, lines, from, to, workspace);
  } else {
    transform_tile<double, DoubleVector>(*this, lines, from, to, workspace);
  }
}

Index fast_length(Index least) { return static_cast<Index>(pocket::util::good_size_cmplx(least)); }

void Rotation::run(Precision precision, const Blockwise::Tile& from, std::byte* to) const {
  if (precision == Precision::float32) {
    using T = std::complex<float>;
    rotate_tile(*this, from.part, typed<T>(from.data), typed<T>(to));
  } else {
    using T = std::complex<double>;
    rotate_tile(*this, from.part, typed<T>(from.data), typed<T>(to));
  }
}

}  // namespace algorithms
}  // namespace outcore::lazy
