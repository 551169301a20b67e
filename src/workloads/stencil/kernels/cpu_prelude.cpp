#include "workloads/stencil/kernels/cpu_prelude.h"

#include <fmt/core.h>

#include <set>

#include "workloads/stencil/kernels/emit.h"

namespace outcore::stencil {
namespace {

constexpr std::string_view common_part = R"(
#define INLINE static inline __attribute__((always_inline))
#if defined(__AVX512F__)
#pragma GCC target("prefer-vector-width=512")
#define BYTES 64
#elif defined(__AVX__)
#define BYTES 32
#else
#define BYTES 16
#endif
constexpr long W = BYTES / sizeof(real), D = BYTES / 8;
typedef real reals __attribute__((vector_size(BYTES)));
typedef real loose __attribute__((vector_size(BYTES), aligned(4), may_alias));
typedef double doubles __attribute__((vector_size(BYTES)));
struct Call { long begin[3], end[3], placement[3], step, row, is_last; const double* coefficients; real* out; };
struct Buffer { unsigned short number; short drift[3]; long first, planes; };
extern "C" long lanes() { return W; }

INLINE double from_bits(unsigned long long bits) { return __builtin_bit_cast(double, bits); }
INLINE reals splat(real x) { return x - reals{}; }
INLINE reals load(const real* at) { return *(const loose*)at; }
INLINE reals counting() {
  static constexpr real numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers);
}
INLINE doubles spread(double x) { return x - doubles{}; }
INLINE doubles from(long k) {
  static constexpr double numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
  doubles x;
  __builtin_memcpy(&x, numbers, BYTES);
  return x + (double)k;
}
INLINE reals narrowed(const doubles (&parts)[W / D]) {
  double __attribute__((vector_size(W * 8))) all;
  __builtin_memcpy(&all, parts, W * 8);
  return __builtin_convertvector(all, reals);
}
INLINE auto between(long from, long to) {
  return (counting() >= splat(from)) & (counting() < splat(to));
}
// A load across two cache lines costs more than two loads and a shuffle.
template <long K> INLINE reals shifted(const real* at) {
#if defined(__AVX512F__) && __has_builtin(__builtin_shufflevector)
  constexpr long s = (K % W + W) % W;
  if constexpr (s != 0) {
    const reals a = load(at + K - s), b = load(at + K - s + W);
    if constexpr (W == 8) return __builtin_shufflevector(a, b, s, s+1, s+2, s+3, s+4, s+5, s+6, s+7);
    else return __builtin_shufflevector(a, b, s, s+1, s+2, s+3, s+4, s+5, s+6, s+7,
                                        s+8, s+9, s+10, s+11, s+12, s+13, s+14, s+15);
  }
#endif
  return load(at + K);
}
INLINE reals fused(reals a, reals b, reals c) {
#if defined(__AVX512F__)
  return X86(512_mask)(a, b, c, -1, 4);
#elif defined(__FMA__)
  return X86(256)(a, b, c);
#else
  return a * b + c;
#endif
}
// Or else GCC puts a plane's arithmetic off until its store, and spills all that it has loaded.
INLINE reals finished(reals x) {
#if defined(__x86_64__)
  asm volatile("" : "+v"(x));
#endif
  return x;
}
)";

/// libmvec is opened and not linked, as only newer ones have all functions. No lane of a result
/// depends on the other lanes. The names are those of the x86-64 vector ABI.
constexpr std::string_view library_part = R"(
extern "C" void *dlopen(const char*, int), *dlsym(void*, const char*);
static void* const libmvec = dlopen("libmvec.so.1", 2);
static void* routine(const char* name) { return libmvec ? dlsym(libmvec, name) : nullptr; }
#if defined(__AVX512F__)
#define ABI_ "_ZGVeN8"
#define ABI_f "_ZGVeN16"
#elif defined(__AVX2__)
#define ABI_ "_ZGVdN4"
#define ABI_f "_ZGVdN8"
#elif defined(__AVX__)
#define ABI_ "_ZGVcN4"
#define ABI_f "_ZGVcN8"
#else
#define ABI_ "_ZGVbN2"
#define ABI_f "_ZGVbN4"
#endif
)";

// In these patterns, 0 is a function, 1 a vector type, 2 the suffix of its C name, and 3 the lanes.

constexpr std::string_view by_instruction = R"(
INLINE {1} f_{0}({1} x) {{
  {1} y;
  for (int l = 0; l < {3}; ++l) y[l] = __builtin_{0}{2}(x[l]);
  return y; }}
)";

/// The library takes its slow path for a power of e that underflows, as in the tail of any bell.
constexpr std::string_view unary_from_library = R"(
static const auto r_{0}{2} = ({1} (*)({1}))routine(ABI_{2} "v_{0}{2}");
__attribute__((const, noinline)) static {1} f_{0}({1} x) {{
  const auto vanishes = x < (sizeof x[0] == 4 ? -88 : -709);
  if (r_{0}{2} && "{0}"[0] == 'e') return vanishes ? {1}{{}} : r_{0}{2}(vanishes ? {1}{{}} : x);
  if (r_{0}{2}) return r_{0}{2}(x);
#pragma GCC unroll 1
  for (int l = 0; l < {3}; ++l) x[l] = __builtin_{0}{2}(x[l]);
  return x; }}
)";

constexpr std::string_view binary_from_library = R"(
static const auto r_{0}{2} = ({1} (*)({1}, {1}))routine(ABI_{2} "vv_{0}{2}");
__attribute__((const, noinline)) static {1} f_{0}({1} x, {1} y) {{
  if (r_{0}{2}) return r_{0}{2}(x, y);
#pragma GCC unroll 1
  for (int l = 0; l < {3}; ++l) x[l] = __builtin_{0}{2}(x[l], y[l]);
  return x; }}
)";

/// A fused multiply-add gives the exact remainder, as long as the quotient is nearly exact.
constexpr std::string_view exact_remainder = R"(
__attribute__((const, noinline)) static {1} f_fmod({1} x, {1} y) {{
  const {1} a = x < 0 ? -x : x, b = y < 0 ? -y : y, q = a / b;
  {1} r;
  for (int l = 0; l < {3}; ++l) r[l] = __builtin_fma{2}(-__builtin_floor{2}(q[l]), b[l], a[l]);
  r = r < 0 ? r + b : r;
  for (int l = 0; l < {3}; ++l) r[l] = __builtin_copysign{2}(r[l], x[l]);
  const auto hard = ~((q < (sizeof x[0] == 4 ? 0x1p22f : 0x1p50f)) & (b > 1e-25f) & (b < 1e30f));
  long any = 0;
  for (int l = 0; l < {3}; ++l) any |= hard[l];
#pragma GCC unroll 1
  for (int l = 0; any && l < {3}; ++l) if (hard[l]) r[l] = __builtin_fmod{2}(x[l], y[l]);
  return r; }}
)";

/// Each round rounds all terms to multiples of one power of two, whose sum is then exact (Rump,
/// Ogita and Oishi, SIAM J. Sci. Comput. 31, 2008).
constexpr std::string_view sum_part = R"(
extern "C" long split_sum(const real* terms, long count, double* rest, double* parts) {
  typedef long longs __attribute__((vector_size(BYTES)));
  doubles* const left = (doubles*)rest;
  longs tops = {};
  const auto note = [&](doubles x) { const longs b = (longs)x & ~0UL >> 1; tops = tops < b ? b : tops; };
  for (long n = 0; n < count / D; ++n) {
    real __attribute__((vector_size(D * sizeof(real)))) some;
    __builtin_memcpy(&some, terms + n * D, sizeof some);
    note(left[n] = __builtin_convertvector(some, doubles));
  }
  for (long made = 0;; ++made) {
    long top = 0;
    for (int l = 0; l < D; ++l) top = top < tops[l] ? tops[l] : top;
    if (top == 0) return made;
    if (top >> 52 < 123 || top >> 52 > 2000) return ~made;
    const double lift = from_bits((2 * (top >> 52) + 29) << 51);
    doubles sums = {};
    tops = longs{};
    for (long n = 0; n < count / D; ++n) {
      const doubles rounded = left[n] + lift - lift;
      sums += rounded;
      note(left[n] -= rounded);
    }
    parts[made] = 0;
    for (int l = 0; l < D; ++l) parts[made] += sums[l];
  }
}
)";

constexpr std::string_view max_part = R"(
extern "C" double greatest(const real* terms, long count) {
  reals most = load(terms);
  auto bad = most != most;
  for (long n = W; n < count; n += W) {
    const reals x = load(terms + n);
    most = most < x ? x : most;
    bad |= x != x;
  }
  real top = most[0];
  for (int l = 0; l < W; ++l) top = bad[l] ? __builtin_nan("") : top < most[l] ? most[l] : top;
  return top;
}
)";

constexpr std::pair<Op, std::string_view> c_functions[] = {
    {Op::abs, "fabs"},       {Op::sqrt, "sqrt"}, {Op::floor, "floor"}, {Op::sin, "sin"},
    {Op::cos, "cos"},        {Op::exp, "exp"},   {Op::log, "log"},     {Op::tanh, "tanh"},
    {Op::remainder, "fmod"}, {Op::power, "pow"}, {Op::atan2, "atan2"}};

std::string_view pattern_for_vectors(Op op) {
  if (!is_costly(op)) return by_instruction;
  if (op == Op::remainder) return exact_remainder;
  return operands_of(op) == 1 ? unary_from_library : binary_from_library;
}

/// The definition of the function that the node calls, if any.
std::string function_for(const Program& program, const Node& node) {
  const auto* found =
      std::ranges::find(c_functions, node.op, &std::pair<Op, std::string_view>::first);
  if (found == std::end(c_functions)) return "";
  const std::string_view name = found->second;
  if (!node.narrow && !varies_along_k(node)) {
    return fmt::format(
        fmt::runtime(
            operands_of(node.op) == 1
                ? "INLINE double f_{0}(double x) {{ return __builtin_{0}(x); }}\n"
                : "INLINE double f_{0}(double x, double y) {{ return __builtin_{0}(x, y); }}\n"),
        name);
  }
  const bool single = node.narrow && program.precision == Precision::float32;
  return fmt::format(fmt::runtime(pattern_for_vectors(node.op)), name, single ? "reals" : "doubles",
                     single ? "f" : "", single ? "W" : "D");
}

}  // namespace

std::string cpu_prelude(const Program& program) {
  const bool single = program.precision == Precision::float32;
  std::string text =
      fmt::format("typedef {} real;\n#define X86(rest) __builtin_ia32_vfmaddp{}##rest{}",
                  single ? "float" : "double", single ? 's' : 'd', common_part);
  std::set<std::string> functions;
  bool needs_library = false;
  for (const Operation& operation : program.operations) {
    if (!operation.is_over_cells()) continue;
    for (const Node& node : operation.code.nodes()) {
      functions.insert(function_for(program, node));
      needs_library = needs_library || is_costly(node.op);
    }
  }
  if (needs_library) text += library_part;
  for (const std::string& function : functions) text += function;
  if (program.has(Operation::Kind::sum)) text += sum_part;
  if (program.has(Operation::Kind::max)) text += max_part;
  return text;
}

}  // namespace outcore::stencil
