/// A sparse matrix's entries by row, a stretch at a time, from any input that the engine reads.

#include "../binding.h"
#include "outcore/graph.h"
#include "runtime/sparse_file.h"

namespace outcore::python {
namespace {

using HeldEntries = Held<SortedEntries>;

std::unique_ptr<HeldEntries> sort_entries(const std::shared_ptr<Session>& session,
                                          const Input& input, bool is_transposed,
                                          std::uint64_t spare) {
  Runtime& runtime = session->runtime();
  std::optional<SortedEntries> entries;
  session->run([&] {
    const SparseFile file(runtime, {input}, {});
    if (file.source->width() > 1)
      throw Error(ErrorKind::bad_input, file.name + ": its values are complex, and must be real");
    file.require_room();
    using Direction = SparseFile::Direction;
    entries =
        file.sort(runtime, is_transposed ? Direction::transposed : Direction::as_given, spare);
  });
  return std::make_unique<HeldEntries>(session, std::move(entries).value());
}

/// Fills three arrays of one length: two of 64-bit integers, and one of doubles.
void read_entries(const HeldEntries& self, std::uint64_t first, const py::buffer& rows,
                  const py::buffer& cols, const py::buffer& values) {
  const std::array buffers{rows.request(true), cols.request(true), values.request(true)};
  const Index count = buffers[0].size;
  const auto append = [row = static_cast<std::uint64_t*>(buffers[0].ptr),
                       col = static_cast<std::uint64_t*>(buffers[1].ptr),
                       value = static_cast<double*>(buffers[2].ptr)](const Entries& some) mutable {
    row = std::copy_n(some.rows, some.count, row);
    col = std::copy_n(some.cols, some.count, col);
    value = some.width > 0 ? std::copy_n(some.values, some.count, value)
                           : std::fill_n(value, some.count, 1);
  };
  const SortedEntries& entries = self.get();
  Graph graph(self.session().runtime());
  graph.task("entries", read(entries.held()), scratch<std::byte>(SortedEntries::staging_bytes))
      .io([&](View<const std::byte> held, std::span<std::byte> staging) {
        entries.visit(first, count, {held, staging}, append);
      });
  self.session().run([&] { graph.plan().run(); });
}

void bind_sorted_entries(py::module_& module) {
  py::class_<HeldEntries>(module, "SortedEntries")
      .def(py::init(&sort_entries))
      .def("describe",
           [](const HeldEntries& self) {
             const SortedEntries& entries = self.get();
             return py::make_tuple(entries.size.rows, entries.size.cols, entries.count);
           })
      .def("read", read_entries);
}
const Binding sorted_entries_binding(bind_sorted_entries);

}  // namespace
}  // namespace outcore::python
