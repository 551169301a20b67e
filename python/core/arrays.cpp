/// A runtime's arrays, and what is asked of an input before it is loaded into one.

#include "backends/cpu/arena.h"
#include "binding.h"
#include "io/copy.h"
#include "outcore/array_file.h"
#include "runtime/open_array.h"
#include "runtime/runtime_state.h"
#include "support/parts.h"

namespace outcore::python {
namespace {

/// Its type, and along each axis where its blocks begin and the last one ends.
py::tuple describe_array(const Held<Array>& array) {
  const Cuts& cuts = array.get().cuts();
  std::vector<std::vector<Index>> edges(cuts.axes());
  for (std::size_t axis = 0; axis < cuts.axes(); ++axis) {
    for (Index n = 0; n <= cuts.grid()[axis]; ++n) edges[axis].push_back(cuts.start(axis, n));
  }
  return py::make_tuple(static_cast<int>(array.get().scalar()), cuts.tile(), edges);
}

/// Its shape and type, and whether it is an array. Otherwise it lists the entries of a matrix.
py::tuple describe_input(Session& session, const Input& input) {
  Runtime runtime = session.runtime_for_headers();
  try {
    const ArrayFile file = runtime.open_array(input);
    return py::make_tuple(file.shape(), static_cast<int>(file.info().scalar), true);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
  }
  const MatrixFile file = runtime.open(input);
  std::vector shape{file.size().rows, file.size().cols};
  shape.resize(file.dimensions());
  return py::make_tuple(shape, static_cast<int>(file.scalar()), false);
}

/// In a source of 64-bit integers, one that double precision may not hold. It is empty if there is
/// none.
std::string find_wide_integer(const ArraySource& source) {
  const ArrayInfo& info = source.info();
  const std::uint64_t bytes =
      std::max<std::uint64_t>(ArrayFile::staging_bytes, info.least_workspace);
  const Arena workspace(bytes);
  std::vector<std::uint64_t> values(std::size_t{1} << 15U);
  std::string found;
  const ArrayPart whole = whole_of(info.shape);
  source.read(whole, {workspace.data(), bytes}, [&](const Piece& piece) {
    const ArrayPart inside = overlap_of(piece.part, whole);
    for_each_part(
        inside, leading_size(inside.size, std::ssize(values)), [&](const ArrayPart& part) {
          copy_overlap(info, piece, {part, values.data(), info.scalar});
          for (const std::uint64_t bits : std::span(values).first(product_of(part.size))) {
            const bool is_negative = info.scalar == Scalar::int64 && bits >> 63U != 0;
            const std::uint64_t size = is_negative ? -bits : bits;
            if (size > std::uint64_t{1} << 53U && found.empty())
              found = fmt::format("{}{}", is_negative ? "-" : "", size);
          }
        });
  });
  return found;
}

std::string find_wide_integer_of(Session& session, const Input& input) {
  Runtime& runtime = session.runtime();
  std::string found;
  session.run([&] {
    const detail::OpenArray opened = detail::open_array(*detail::Engine::of(runtime), input);
    // The blocks of earlier runs may fill the budget.
    if (opened.info.least_workspace > ArrayFile::staging_bytes) spill(runtime);
    found = find_wide_integer(*opened.source);
  });
  return found;
}

void bind_arrays(py::module_& module) {
  using Sizes = std::vector<Index>;
  py::class_<Held<Array>>(module, "Array")
      .def(py::init([](const std::shared_ptr<Session>& session) {
        return std::make_unique<Held<Array>>(session, Array());
      }))
      .def(py::init([](const std::shared_ptr<Session>& session, int scalar, const Sizes& shape,
                       const Sizes& tile) {
        return std::make_unique<Held<Array>>(
            session, session->runtime().array(static_cast<Scalar>(scalar), {shape, tile}));
      }))
      .def("describe", describe_array)
      .def("as_input", [](const Held<Array>& self) { return Input(self.get()); })
      .def("as_output", [](const Held<Array>& self) { return Output(self.get()); });
  module.def("describe", describe_input);
  module.def("find_wide_integer", find_wide_integer_of);
}
const Binding arrays_binding(bind_arrays);

}  // namespace
}  // namespace outcore::python
