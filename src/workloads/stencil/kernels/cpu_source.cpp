/// Every cell goes through the same vector instructions, whatever its place in a tile. That is why
/// all tilings give the same bits.

#include "workloads/stencil/kernels/cpu_source.h"

#include <fmt/core.h>

#include <set>

#include "workloads/stencil/kernels/cpu_prelude.h"
#include "workloads/stencil/kernels/emit.h"

namespace outcore::stencil {
namespace {

/// GCC would spend minutes and gigabytes on a loop of thousands of terms.
constexpr std::string_view with_less_optimisation = R"(
#pragma GCC optimize("O1", "no-tree-ter", "no-ivopts", "no-move-loop-invariants", "no-tree-loop-im")
)";

/// All loads come before any store, so the compiler merges those that neighbouring planes share.
constexpr std::string_view kernel_pattern = R"(
extern "C" void kernel_{number}(real* ring, const real* series, const Call* given,
                                const Buffer* buffers) {{
const Call call = *given;
const long step = call.step, row = call.row, k0 = call.begin[2], k1 = call.end[2];
const double* const coefficients = call.coefficients;
const long first = k0 / W * W, pitch = (k1 - first + W - 1) / W * W, rows = call.end[1] - call.begin[1];
const long low = k0 > {low} ? k0 : {low}, high = k1 < {high} ? k1 : {high};
{for_call}
for (long i_first = call.begin[0]; i_first < call.end[0]; i_first += {together}) {{
auto plane = [&](int n, long di) {{
  const Buffer b = buffers[n];
  return ring + b.first + (call.placement[1] + b.drift[1]) * ROW + call.placement[2] + b.drift[2] +
         (unsigned long)(i_first + call.placement[0] + b.drift[0] + di) % {planes} * {plane_stride}L; }};
const long planes = call.end[0] - i_first;
{for_plane}
for (long j = call.begin[1]; j < call.end[1]; ++j) {{
{for_row}
auto cells = [&](const long k_first, const bool edge) __attribute__((always_inline)) {{
const long at = j * ROW + k_first;
{arrays}
for (int l = 0; l < W / D; ++l) {{
const doubles k = from(k_first + l * D);
{for_element}}}
{for_vector}
if (edge) {{
const auto in_box = between(k0 - k_first, k1 - k_first);
const auto in_region = between(low - k_first, high - k_first);
{blends}}}
{stores}}};
for (long k = first; k < k1;) {{
  if (k < low || k + W > high) {{ cells(k, true); k += W; continue; }}
  do {{ cells(k, false); k += W; }} while (k + W <= high);
}}
}}}}}}
)";

constexpr unsigned along_k = 4;

/// Puts each node in the outermost loop that it can be in.
class KernelWriter {
 public:
  KernelWriter(const Program& program, const Operation& operation, Index depth)
      : program_(program),
        operation_(operation),
        depth_(depth),
        together_(planes_together(operation)) {
    // The same nodes again for each further plane.
    for (Index plane = 0; plane < together_; ++plane) {
      const NodeId first = code_.append_moved(operation.code, {plane, 0, 0});
      for (NodeId id = first; id < code_.nodes().size(); ++id) place(id);
      for (std::size_t n = 0; n < operation.values.size(); ++n)
        store(n, first + operation.values[n], plane);
    }
  }

  std::string text(std::size_t number, const RingLayout& layout) const {
    // A division by a constant is much quicker.
    const std::string planes =
        program_.has_streams() ? "b.planes" : std::to_string(layout.planes(0));
    return fmt::format(
        fmt::runtime(kernel_pattern), fmt::arg("number", number), fmt::arg("together", together_),
        fmt::arg("low", operation_.region.begin[2]), fmt::arg("high", operation_.region.end[2]),
        fmt::arg("plane_stride", layout.plane_stride), fmt::arg("planes", planes),
        fmt::arg("for_call", for_call_ + tables()), fmt::arg("for_plane", for_plane_),
        fmt::arg("for_row", for_row_), fmt::arg("arrays", arrays_),
        fmt::arg("for_element", for_element_), fmt::arg("for_vector", for_vector_),
        fmt::arg("blends", blends_), fmt::arg("stores", stores_));
  }

 private:
  std::string statement(NodeId id) {
    return statement_of(program_, code_, id, depth_, true, [this](const Node& node) {
      if (node.op == Op::index) {
        return node.which == 0 ? fmt::format("i_first + {}", node.offset[0])
                               : std::string(1, "ijk"[node.which]);
      }
      // Shuffles pay where loads are shared, and are slow to compile.
      const bool shuffled = together_ > 1;
      return fmt::format(fmt::runtime(shuffled ? "shifted<{}>({} + at + {} * ROW)"
                                               : "load({1} + at + {2} * ROW + {0})"),
                         node.offset[2],
                         pointer(position_of(operation_, node.which), node.offset[0]),
                         node.offset[1]);
    });
  }

  std::string pointer(std::size_t buffer, Index di) {
    std::string name = fmt::format("p{}_{}{}", buffer, di < 0 ? "m" : "", std::abs(di));
    if (pointers_.insert(name).second) {
      for_plane_ += fmt::format("real* const {} = plane({}, {});\n", name, buffer, di);
    }
    return name;
  }

  void place(NodeId id) {
    constexpr std::size_t most_tables = 4;
    const Node& node = code_[id];
    const std::string text = statement(id);
    if (!varies_along_k(node)) {
      (node.varies == 0 ? for_call_ : node.varies == 1 ? for_plane_ : for_row_) += text;
    } else if (node.op == Op::narrow) {
      arrays_ += fmt::format("doubles a{}[W / D];\n", id);
      for_element_ += fmt::format("a{}[l] = v{};\n", id, node.operands[0]);
      for_vector_ += fmt::format("const reals v{0} = narrowed(a{0});\n", id);
    } else if (node.narrow) {
      for_vector_ += text;
    } else if (node.varies == along_k && is_costly(node.op) && tabled_.size() < most_tables) {
      tabled_.push_back(id);
      for_column_ += text;
      for_element_ += fmt::format("const doubles v{0} = t{0}[(k_first - first) / D + l];\n", id);
    } else {
      if (node.varies == along_k) for_column_ += text;
      for_element_ += text;
    }
  }

  /// What is costly and depends on k alone is worked out once for all rows.
  std::string tables() const {
    std::string declared;
    std::string filled;
    for (const NodeId id : tabled_) {
      declared += fmt::format("doubles t{}[{} / D];\n", id, longest_row + 2 * granule);
      filled += fmt::format("t{0}[l] = v{0};\n", id);
    }
    return tabled_.empty() ? ""
                           : declared +
                                 "for (long l = 0; l < pitch / D; ++l) {\nconst doubles k = "
                                 "from(first + l * D);\n" +
                                 for_column_ + filled + "}\n";
  }

  /// What a store puts in the lanes that are outside the region.
  std::string beside(std::size_t n, Index plane, const std::string& to) {
    if (operation_.is_tap())
      return operation_.kind == Operation::Kind::max ? "splat(-__builtin_inf())" : "splat(0)";
    if (operation_.region.length(2) == program_.size[2]) return fmt::format("load({})", to);
    return fmt::format("in_box ? load({} + at) : load({})",
                       pointer(position_of(operation_, operation_.written[n]), plane), to);
  }

  std::string target(std::size_t n, Index plane) {
    if (operation_.is_tap()) {
      return fmt::format(
          "call.out + ((i_first + {} - call.begin[0]) * rows + j - call.begin[1]) * pitch + "
          "k_first - first",
          plane);
    }
    const Operation::Read* read = operation_.read_of(operation_.written[n]);
    if (read == nullptr || is_zero(read->streams))
      return pointer(operation_.reads.size() + n, plane) + " + at";
    // With the load's own pointer, it takes no further register.
    const auto [di, dj, dk] = read->streams;
    const std::string row =
        fmt::format("{} + {} * ROW", pointer(position_of(operation_, read->slot), plane + di), dj);
    if (kernel_wraps_rows(program_, *read)) {
      const Index size = program_.size[2];
      for_row_ += fmt::format(
          "for (long n = {0}; n < {1} && {2} < planes; ++n) ({3} + j * ROW)[n] = ({3} + j * ROW)[n "
          "+ {4}];\n",
          dk > 0 ? size : dk, dk > 0 ? size + dk : 0, plane, row, dk > 0 ? -size : size);
    }
    // A lattice has more streams than the core's own prefetcher follows.
    stores_ += fmt::format("__builtin_prefetch({} + at + {} + 4 * W, 1);\n", row, dk);
    return fmt::format("{} + at + {}", row, dk);
  }

  void store(std::size_t n, NodeId value, Index plane) {
    const std::string to = target(n, plane);
    const std::string out = fmt::format("out{}_{}", n, plane);
    for_vector_ +=
        fmt::format("reals {} = {}(v{});\n", out, together_ > 1 ? "finished" : "", value);
    blends_ += fmt::format("{0} = in_region ? {0} : {1};\n", out, beside(n, plane, to));
    if (operation_.kind == Operation::Kind::stage && program_.is_only_shown(operation_.written[n]))
      stores_ += "if (call.is_last) ";
    stores_ += fmt::format("if ({0} == 0 || {0} < planes) *(loose*)({1}) = {2};\n", plane, to, out);
  }

  const Program& program_;
  const Operation& operation_;
  Index depth_;
  Index together_;
  Code code_;
  std::set<std::string> pointers_;
  std::vector<NodeId> tabled_;
  std::string for_call_, for_column_, for_plane_, for_row_, arrays_, for_element_, for_vector_;
  std::string blends_, stores_;
};

}  // namespace

bool kernel_wraps_rows(const Program& program, const Operation::Read& read) {
  const std::optional<Rules>& rules = program.owner(read.slot).rules;
  return read.streams[2] != 0 && program.closed[2] && rules &&
         (*rules)[2][0].kind == Rule::Kind::periodic;
}

Index planes_together(const Operation& operation) {
  const auto shares_planes = [](const Operation::Read& read) {
    return read.reach.down[0] + read.reach.up[0] >= 2;
  };
  if (std::none_of(operation.reads.begin(), operation.reads.end(), shares_planes)) return 1;
  // As many as the registers hold.
  const std::size_t nodes = operation.code.nodes().size();
  return nodes <= 30 ? 4 : nodes <= 150 ? 2 : 1;
}

std::string cpu_source(const Program& program, const RingLayout& layout, Index depth) {
  std::string source =
      fmt::format("{}constexpr long ROW = {};", cpu_prelude(program), layout.row_stride);
  for (std::size_t n = 0; n < program.operations.size(); ++n) {
    const Operation& operation = program.operations[n];
    if (operation.is_over_cells())
      source += KernelWriter(program, operation, depth).text(n, layout);
  }
  const auto is_huge = [](const Operation& operation) {
    return operation.code.nodes().size() > 1200;
  };
  const bool hurry = std::any_of(program.operations.begin(), program.operations.end(), is_huge);
  return hurry ? std::string(with_less_optimisation) + source : source;
}

}  // namespace outcore::stencil
