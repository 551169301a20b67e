#include "stored_tensor.h"

#include "io/copy.h"
#include "io/raw/raw_source.h"
#include "outcore/array_file.h"

namespace outcore::python {

StoredTensor::StoredTensor(const std::shared_ptr<File>& file, std::uint64_t offset, Index count,
                           Scalar stored, Scalar wanted)
    : source_(raw_source(file->name(), file, {element_type_of(stored), false, {count}, offset})),
      info_(source_->info()),
      wanted_(wanted) {
  info_.scalar = stored;
  require_convertible(info_, wanted);
}

void StoredTensor::add_load(Graph& graph, Index first, const Block<std::byte>& block) const {
  const Index count = block.extent.rows * block.extent.cols / static_cast<Index>(bytes_of(wanted_));
  const FileCost cost = source_->cost({{first}, {count}}, ArrayFile::staging_bytes);
  graph.task("load", write(block), scratch<std::byte>(ArrayFile::staging_bytes))
      .io(
          [self = shared_from_this(), first, count](View<std::byte> to,
                                                    std::span<std::byte> workspace) {
            const Target target({{first}, {count}}, to.data, self->wanted_);
            self->source_->read(target.part, workspace, [&](const Piece& piece) {
              copy_overlap(self->info_, piece, target);
            });
          },
          cost.bytes, 0, cost.requests)
      .repeatable();
}

}  // namespace outcore::python
