/// Python's arrays, datasets, sparse matrices and tables as `Input`s. An `Input` holds no reference
/// to a Python object, so that any thread may copy or drop it. The package keeps those objects.

#include <sys/mman.h>

#include <mutex>

#include "binding.h"
#include "io/hdf5/hdf5_file.h"
#include "outcore/text_input.h"
#include "support/parts.h"
#include "support/units.h"

namespace outcore::python {
namespace {

using Sizes = std::vector<Index>;

/// An array in the shared mapping of a file. Its pages leave the process once they have been read,
/// and stay in the file's cache.
class MappedSource final : public ArraySource {
 public:
  MappedSource(const ArrayInfo& about, Piece whole, std::span<std::byte> mapping,
               std::shared_ptr<std::mutex> turn)
      : ArraySource(about), whole_(std::move(whole)), mapping_(mapping), turn_(std::move(turn)) {
    for (const Index stride : whole_.strides)
      sides_.push_back(std::max<Index>(1, span / std::max<Index>(1, std::abs(stride))));
  }

  void read(const ArrayPart& part, std::span<std::byte> /*workspace*/,
            const Take& take) const override {
    // The pages of one piece at a time are what the budget allows for.
    const std::lock_guard lock(*turn_);
    const auto read_piece = [&](const ArrayPart& each) {
      Piece piece{each, whole_.data, whole_.strides};
      for (std::size_t axis = 0; axis < sides_.size(); ++axis)
        piece.data += each.begin[axis] * piece.strides[axis];
      take(piece);
      release_around(piece.data - mapping_.data());
    };
    for_each_part(part, sides_, read_piece, info().fortran_order);
  }

 private:
  static constexpr Index span = 256 * kib;  ///< Of a piece, along each axis.

  void release_around(Index offset) const {
    // A fault also maps the cached pages around it, up to this boundary.
    constexpr Index folio = 2 * mib;
    const Index reach = span * std::ssize(sides_) + folio;
    const Index begin = std::max<Index>(0, offset - reach) / folio * folio;
    const Index end = std::min<Index>(std::ssize(mapping_), offset + reach);
    madvise(&mapping_[begin], end - begin, MADV_DONTNEED);
  }

  Piece whole_;
  std::span<std::byte> mapping_;
  std::shared_ptr<std::mutex> turn_;
  Sizes sides_;
};

/// `read(begin, size)` yields pieces that cover a part, each as its corner and an array.
class DatasetSource final : public ArraySource {
 public:
  DatasetSource(ArrayInfo about, Session& session, py::handle read_part)
      : ArraySource(std::move(about)), session_(session), read_(read_part) {}

  void read(const ArrayPart& part, std::span<std::byte> /*workspace*/,
            const Take& take) const override {
    if (product_of(part.size) == 0) return;
    session_.call_python([&] {
      for (const py::handle yielded : read_(part.begin, part.size)) {
        const auto [corner, array] = yielded.cast<std::pair<Sizes, py::buffer>>();
        const py::buffer_info values = array.request();
        take({ArrayPart{corner, values.shape}, static_cast<const std::byte*>(values.ptr),
              values.strides});
      }
    });
  }

 private:
  Session& session_;
  py::handle read_;
};

Input input_of_array(Session& session, const std::string& name, const py::buffer& array, int scalar,
                     const std::optional<py::buffer>& mapping) {
  const py::buffer_info values = array.request();
  const auto source =
      memory_source({name, values.shape, static_cast<Scalar>(scalar)}, values.ptr, values.strides);
  if (!mapping) return source;
  const py::buffer_info pages = mapping->request();
  return std::make_shared<MappedSource>(
      source->info(), Piece{{}, static_cast<const std::byte*>(values.ptr), values.strides},
      std::span(static_cast<std::byte*>(pages.ptr), pages.size), session.turn_at_mappings);
}

Input input_of_dataset(Session& session, const std::string& name, const Sizes& shape, int scalar,
                       const Sizes& chunk, py::handle read_part) {
  return std::make_shared<DatasetSource>(ArrayInfo{name, shape, static_cast<Scalar>(scalar), chunk},
                                         session, read_part);
}

Input input_of_sparse(const std::string& name, const std::string& format, const Sizes& shape,
                      const std::vector<Input>& arrays) {
  constexpr std::array formats{"csr", "csc", "coo", "bsr", "dia"};
  return SparseArrays{name,
                      cli::one_of<SparseArrays::Format>(formats)(format),
                      shape,
                      *arrays[0].source(),
                      *arrays[1].source(),
                      arrays.size() > 2 ? *arrays[2].source() : nullptr};
}

/// `open_column(n)` returns the nth column as an `Input`.
Input input_of_table(Session& session, const std::string& name,
                     const std::vector<std::string>& columns, py::handle open_column) {
  TableOfEdges table{name, {}};
  for (const std::string& column : columns) {
    const auto open = [&session, open_column, place = table.columns.size()] {
      Input::Source source;
      session.call_python([&] { source = *open_column(place).cast<Input>().source(); });
      return source;
    };
    table.columns.push_back({column, open});
  }
  return table;
}

void bind_inputs(py::module_& module) {
  py::list scalars;
  for (int scalar = 0; scalar <= static_cast<int>(Scalar::float16); ++scalar)
    scalars.append(name_of(static_cast<Scalar>(scalar)));
  module.attr("scalars") = scalars;
  module.attr("hdf5_loading_bytes") = hdf5_loading_bytes;
  py::class_<Input>(module, "Input")
      .def(py::init<std::string>())
      .def_static("of_array", input_of_array)
      .def_static("of_dataset", input_of_dataset)
      .def_static("of_sparse", input_of_sparse)
      .def_static("of_table", input_of_table);
  py::class_<TextInput>(module, "TextInput")
      .def(py::init<std::string>())
      .def_static("of", TextInput::of);
}
const Binding inputs_binding(bind_inputs);

}  // namespace
}  // namespace outcore::python
