#pragma once

#include <memory>

#include "backends/disk/file.h"
#include "outcore/graph.h"
#include "outcore/source.h"

namespace outcore::python {

/// A tensor's elements as they lie in a file of weights, and the type that they are read as.
class StoredTensor : public std::enable_shared_from_this<StoredTensor> {
 public:
  StoredTensor(const std::shared_ptr<File>& file, std::uint64_t offset, Index count, Scalar stored,
               Scalar wanted);

  /// Adds a repeatable task that fills a block of bytes with the elements from `first` on.
  void add_load(Graph& graph, Index first, const Block<std::byte>& block) const;

 private:
  std::shared_ptr<ArraySource> source_;
  ArrayInfo info_;  ///< The source's, which cannot tell bfloat16 from float16.
  Scalar wanted_;
};

}  // namespace outcore::python
