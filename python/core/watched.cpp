/// Arrays that their owner could change between the building of an expression and its computation.
/// NumPy tells no one of a write, and a copy would break the budget. So each box of such an array
/// has a checksum, which is compared before a computation first reads from that box.

#include <atomic>

#include "backends/disk/checksum.h"
#include "binding.h"
#include "io/copy.h"
#include "lazy/guarded_memory.h"
#include "support/parts.h"
#include "support/serialize.h"

namespace outcore::python {
namespace {

std::uint64_t checksum_of(const ArraySource& source, const ArrayPart& box) {
  const ArrayInfo& info = source.info();
  const auto bytes = static_cast<Index>(bytes_of(info.scalar));
  std::uint64_t sum = 0;
  const auto add = [&](const std::byte* data, const ArrayPart& part) {
    sum = mix(sum, checksum({data, static_cast<std::size_t>(product_of(part.size) * bytes)}));
  };
  source.read(box, {}, [&](const Piece& piece) {
    const ArrayPart part = overlap_of(piece.part, box);
    const std::vector<Index> together = strides_of(part.size, bytes);
    const std::byte* first = piece.data;
    bool lies_together = true;
    for (std::size_t axis = 0; axis < together.size(); ++axis) {
      first += (part.begin[axis] - piece.part.begin[axis]) * piece.strides[axis];
      lies_together &= part.size[axis] == 1 || piece.strides[axis] == together[axis];
    }
    if (lies_together) return add(first, part);
    std::vector<std::byte> strip(32 * kib);
    for_each_part(part, leading_size(part.size, std::ssize(strip) / bytes), [&](const auto& each) {
      copy_overlap(info, piece, {each, strip.data(), info.scalar});
      add(strip.data(), each);
    });
  });
  return sum;
}

struct Checksums {
  Cuts boxes;
  std::vector<std::uint64_t> sums = {};
};

std::shared_ptr<Checksums> take_checksums(const Input& input) {
  const ArraySource& source = **input.source();
  const ArrayInfo& info = source.info();
  constexpr Index most_boxes = Index{1} << 16;
  const Index elements =
      std::max<Index>(256 * kib / bytes_of(info.scalar), product_of(info.shape) / most_boxes);
  auto taken =
      std::make_shared<Checksums>(Checksums{Cuts(info.shape, leading_size(info.shape, elements))});
  constexpr Index boxes_at_once = 64;
  for (Index box = 0; box < taken->boxes.blocks();) {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    const py::gil_scoped_release released;
    for (const Index end = std::min(box + boxes_at_once, taken->boxes.blocks()); box < end; ++box)
      taken->sums.push_back(checksum_of(source, taken->boxes.part(box)));
  }
  return taken;
}

class WatchedSource final : public ArraySource, public lazy::GuardedMemory {
 public:
  WatchedSource(Input::Source source, std::shared_ptr<const Checksums> checksums,
                std::optional<lazy::Elements> elements)
      : ArraySource(source->info()),
        source_(std::move(source)),
        checksums_(std::move(checksums)),
        elements_(std::move(elements)),
        is_compared_(checksums_->sums.size()) {}

  void read(const ArrayPart& part, std::span<std::byte> workspace,
            const Take& take) const override {
    for (const Index number : checksums_->boxes.numbers_in(part)) {
      // A box that has just been compared is still in the cache.
      compare(number);
      const ArrayPart both = overlap_of(checksums_->boxes.part(number), part);
      source_->read(both, workspace, [&](Piece piece) {
        const ArrayPart inside = overlap_of(piece.part, both);
        for (std::size_t axis = 0; axis < inside.begin.size(); ++axis)
          piece.data += (inside.begin[axis] - piece.part.begin[axis]) * piece.strides[axis];
        piece.part = inside;
        take(piece);
      });
    }
  }

  std::optional<lazy::Elements> elements() const override { return elements_; }
  void require_unchanged(const ArrayPart& part) const override {
    if (compared_ == is_compared_.size()) return;
    for (const Index number : checksums_->boxes.numbers_in(part)) compare(number);
  }

 private:
  void compare(Index number) const {
    if (is_compared_[number]) return;
    if (checksum_of(*source_, checksums_->boxes.part(number)) == checksums_->sums[number]) {
      if (!is_compared_[number].exchange(true)) ++compared_;
      return;
    }
    throw Error(ErrorKind::bad_input,
                info().name +
                    ": it has changed since it went into this expression; compute before changing "
                    "it, or let outcore.numpy.array() take a copy");
  }

  Input::Source source_;
  std::shared_ptr<const Checksums> checksums_;
  std::optional<lazy::Elements> elements_;
  mutable std::vector<std::atomic<bool>> is_compared_;
  mutable std::atomic<std::size_t> compared_ = 0;
};

void bind_watched(py::module_& module) {
  py::class_<Checksums, std::shared_ptr<Checksums>>(module, "Checksums")
      .def(py::init(&take_checksums))
      .def("__eq__",
           [](const Checksums& self, const Checksums& other) { return self.sums == other.sums; })
      .def("watch", [](const std::shared_ptr<Checksums>& self, const Input& input,
                       const std::optional<py::buffer>& in_place) {
        std::optional<lazy::Elements> elements;
        if (in_place) {
          const py::buffer_info values = in_place->request();
          elements = {static_cast<const std::byte*>(values.ptr), values.strides};
        }
        return Input(std::make_shared<WatchedSource>(*input.source(), self, std::move(elements)));
      });
}
const Binding watched_binding(bind_watched);

}  // namespace
}  // namespace outcore::python
