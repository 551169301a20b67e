/// The operations of `outcore/lazy_algorithms.h`, and Python's functions as blockwise kernels.

#include "outcore/lazy_algorithms.h"

#include <cmath>
#include <cstring>

#include "lazy.h"
#include "support/parts.h"
#include "worker_gil.h"

namespace outcore::python {
namespace {

using CoreAxes = std::vector<std::size_t>;

/// The function gets copies of its tiles. So it may change them, or keep them beyond the call.
struct TileCall {
  std::shared_ptr<const py::object> function;
  std::vector<Scalar> operands = {};
  std::vector<Scalar> results = {};

  static std::size_t bytes_in(const lazy::Blockwise::Tile& tile, Scalar scalar) {
    return product_of(tile.part.size) * bytes_of(scalar);
  }
  static void copy(const void* from, void* to, std::size_t bytes) {
    const py::gil_scoped_release released;
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

  void operator()(lazy::Blockwise::Tiles from, lazy::Blockwise::Tiles to,
                  std::span<std::byte> /*workspace*/) const {
    const WorkerGil gil;
    py::list given;
    py::list wanted;
    for (std::size_t n = 0; n < from.size(); ++n) {
      const py::bytearray bytes(nullptr, bytes_in(from[n], operands[n]));
      copy(from[n].data, PyByteArray_AsString(bytes.ptr()), bytes.size());
      given.append(py::make_tuple(bytes, from[n].part.begin, from[n].part.size));
    }
    for (const auto& tile : to) wanted.append(py::make_tuple(tile.part.begin, tile.part.size));
    const py::list made = (*function)(given, wanted);
    for (std::size_t n = 0; n < to.size(); ++n) {
      const py::buffer_info result = made[n].cast<py::buffer>().request();
      if (result.ndim != 1 || std::cmp_not_equal(result.size, bytes_in(to[n], results[n])))
        throw Error(ErrorKind::failed, "a function's result does not fill its tile");
      copy(result.ptr, to[n].data, result.size);
    }
  }
};

/// `heap` is the bytes that a call allocates: a fixed number, and one for each element of the loop.
std::vector<lazy::Expression> apply_to_tiles(
    const std::string& name, const std::string& parameters, const py::object& function,
    const std::vector<std::pair<lazy::Expression, CoreAxes>>& operands,
    const std::vector<std::tuple<int, lazy::Shape, CoreAxes>>& results,
    const std::optional<std::vector<lazy::Shape>>& lengths, Index least_length,
    const std::vector<std::tuple<Index, Index, bool>>& halos, std::pair<Index, double> heap) {
  TileCall call{share(function)};
  std::vector<lazy::Blockwise::Operand> from;
  std::vector<lazy::Blockwise::Result> to;
  for (const auto& [value, core] : operands) {
    from.push_back({value, core});
    call.operands.push_back(value.scalar());
  }
  for (const auto& [scalar, shape, core] : results) {
    to.push_back({static_cast<Scalar>(scalar), shape, core});
    call.results.push_back(to.back().scalar);
  }
  lazy::Blockwise how{.name = name,
                      .parameters = parameters,
                      .kernel = call,
                      .flops = NAN,
                      .least_length = least_length};
  if (lengths) how.cuts = Cuts::of_lengths(*lengths);
  for (const auto& [before, after, is_padded] : halos)
    how.halos.push_back({before, after, is_padded});
  how.memory = [heap, around = how.halos](const lazy::Shape& tile) {
    double bytes = heap.second;
    for (std::size_t n = 0; n < tile.size(); ++n)
      bytes *= static_cast<double>(around[n].before + tile[n] + around[n].after);
    return lazy::Blockwise::Memory{0, heap.first + static_cast<Index>(std::min(bytes, 0x1p60))};
  };
  return lazy::blockwise(std::move(how), from, to);
}

void bind_lazy_algorithms(py::module_& module) {
  using lazy::Expression;
  module.def("lazy_blockwise", apply_to_tiles);
  module.def("lazy_solve_tridiagonal", lazy::solve_tridiagonal);
  module.def("lazy_fft", [](bool is_real, bool is_backward, const Expression& x, std::size_t axis,
                            Index length, double scale) {
    using enum lazy::Transform;
    const lazy::Transform real = is_backward ? real_backward : real_forward;
    return lazy::fft(is_real ? real : is_backward ? backward : forward, x, axis, length, scale);
  });
  module.def("lazy_scan", [](const std::string& name, const Expression& x, std::size_t axis) {
    using enum lazy::Reduction;
    const std::map<std::string, lazy::Reduction> reductions{
        {"sum", sum}, {"prod", prod}, {"min", min}, {"max", max}};
    return lazy::scan(reductions.at(name), x, axis);
  });
  module.def("lazy_checked_indices", lazy::checked_indices);
  module.def("lazy_take_along_axis", lazy::take_along_axis);
  module.def("lazy_put_along_axis", lazy::put_along_axis);
  module.def("lazy_sum_stretches", lazy::sum_stretches);
  module.def("lazy_repeat",
             [](const Expression& x, const Expression& counts, std::size_t axis,
                const std::vector<Index>& sums) { return lazy::repeat(x, counts, axis, sums); });
  module.def("lazy_sort", lazy::sort);
  module.def("lazy_sort_with_indices", [](const Expression& x, std::size_t axis, bool descending) {
    const lazy::Sorted sorted = lazy::sort_with_indices(x, axis, descending);
    return std::pair(sorted.values, sorted.indices);
  });
  module.def("lazy_sort_by_key", lazy::sort_by_key);
  module.def("lazy_searchsorted", lazy::searchsorted);
}
const Binding lazy_algorithms_binding(bind_lazy_algorithms);

}  // namespace
}  // namespace outcore::python
