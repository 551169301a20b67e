/// Where results go: files, NumPy's arrays, and other libraries' datasets.

#include <fcntl.h>

#include "binding.h"
#include "io/npy/header.h"
#include "io/raw/raw_writer.h"
#include "runtime/engine.h"
#include "support/parts.h"

namespace outcore::python {
namespace {

/// A `.npy` file that is open and has no name. Each rank has its own, with all of the array.
class NamelessSink final : public ArraySink {
 public:
  NamelessSink(ArrayInfo about, File file)
      : ArraySink(as_raw_output(std::move(about))),
        writer_(info(), {format_npy_header(info().scalar, info().shape)}),
        file_(std::move(file)) {}

  FileCost cost(const ArrayPart& part) const override { return writer_.cost(part); }
  void open() override {
    file_.allocate(writer_.file_bytes());
    if (product_of(info().shape) == 0) writer_.write_frame(file_);
  }
  void write(const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> workspace) const override {
    writer_.write(file_, part, pieces, workspace);
  }
  void flush() override { file_.sync(); }

 private:
  RawWriter writer_;
  File file_;
};

/// `write(begin, size, bytes)` gets each part in C order, and must not keep the bytes.
class DatasetSink final : public ArraySink {
 public:
  DatasetSink(ArrayInfo about, Session& session, py::handle write_part)
      : ArraySink(std::move(about)), session_(session), write_(write_part) {}

  void write(const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> /*workspace*/) const override {
    const Piece whole = piece_at(part, pieces[0].data, info().scalar);
    if (pieces[0].part != part || pieces[0].strides != whole.strides)
      throw std::logic_error("a dataset takes only the blocks of a lazy array");
    const auto bytes = product_of(part.size) * static_cast<Index>(bytes_of(info().scalar));
    session_.call_python(
        [&] { write_(part.begin, part.size, py::memoryview::from_memory(whole.data, bytes)); });
  }

 private:
  Session& session_;
  py::handle write_;
};

/// The package keeps `write_part`.
Output output_of_dataset(Session& session, const std::string& name, const std::vector<Index>& chunk,
                         py::handle write_part) {
  return Output::MakeSink([&session, name, chunk, write_part](const ArrayInfo& info) {
    return std::make_shared<DatasetSink>(ArrayInfo{name, info.shape, info.scalar, chunk}, session,
                                         write_part);
  });
}

/// An array's memory, or else a file.
struct ResultPlace {
  ArrayInfo info;
  void* data = nullptr;
  std::optional<int> descriptor = {};
};

/// `place(shape, scalar, budget)` returns a new array or the descriptor of a nameless file. The
/// package keeps `place`, and what it returns.
Output output_of_result(Session& session, py::handle place) {
  const auto last = std::make_shared<std::optional<ResultPlace>>();
  return Output::MakeSink([&session, place,
                           last](const ArrayInfo& info) -> std::shared_ptr<ArraySink> {
    Runtime& runtime = session.runtime_at_work();
    // A workload asks once for each plan that it tries.
    if (!*last || (*last)->info.shape != info.shape || (*last)->info.scalar != info.scalar) {
      session.call_python([&] {
        const py::object found = place(info.shape, static_cast<int>(info.scalar), runtime.budget());
        *last = py::isinstance<py::int_>(found)
                    ? ResultPlace{info, nullptr, found.cast<int>()}
                    : ResultPlace{info, py::buffer(found).request(true).ptr};
      });
    }
    if (!(*last)->descriptor) return memory_sink(info, (*last)->data);
    const std::string name = "a result on scratch";
    Descriptor copy(fcntl(*(*last)->descriptor, F_DUPFD_CLOEXEC, 0));
    if (copy.get() < 0) throw_errno(ErrorKind::failed, name, "cannot open it");
    return std::make_shared<NamelessSink>(
        info, File(std::move(copy), name, detail::Engine::of(runtime)->meter));
  });
}

/// The values are those that `_store_output.py` makes.
Output output_to_store(const std::string& path, const py::kwargs& given) {
  constexpr std::array kinds{"none", "zstd", "gzip", "blosc"};
  constexpr std::array shuffles{"noshuffle", "shuffle", "bitshuffle"};
  const Keywords keywords(given);
  StoreOptions store;
  keywords.read<std::vector<Index>>("chunks", store.chunks);
  keywords.read<std::vector<std::string>>("dimension_names", store.dimension_names);
  if (keywords["compressor"].is_none()) return {path, store};
  Compressor& compressor = store.compressor.emplace();
  keywords.read_text("compressor", compressor.kind, cli::one_of<Compressor::Kind>(kinds));
  compressor.level = keywords.find<int>("level");
  keywords.read<std::string>("codec", compressor.codec);
  keywords.read_text("shuffle", compressor.shuffle, cli::one_of<Compressor::Shuffle>(shuffles));
  return {path, store};
}

void bind_outputs(py::module_& module) {
  py::class_<Output>(module, "Output")
      .def(py::init(&output_to_store))
      .def_static("of_dataset", output_of_dataset)
      .def_static("of_result", output_of_result);
}
const Binding outputs_binding(bind_outputs);

}  // namespace
}  // namespace outcore::python
