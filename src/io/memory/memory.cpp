/// Arrays that the program holds, as sources and sinks.
#include <cstdlib>

#include "io/copy.h"
#include "outcore/source.h"
#include "support/parts.h"

namespace outcore {
namespace {

class MemorySource final : public ArraySource {
 public:
  MemorySource(ArrayInfo about, Piece whole)
      : ArraySource(std::move(about)), whole_(std::move(whole)) {}

  void read(const ArrayPart& /*part*/, std::span<std::byte> /*workspace*/,
            const Take& take) const override {
    take(whole_);
  }

 private:
  Piece whole_;
};

class MemorySink final : public ArraySink {
 public:
  MemorySink(ArrayInfo about, Target whole)
      : ArraySink(std::move(about)), whole_(std::move(whole)) {}

  void write(const ArrayPart& /*part*/, std::span<const Piece> pieces,
             std::span<std::byte> /*workspace*/) const override {
    for (const Piece& piece : pieces) copy_overlap(info(), piece, whole_);
  }

 private:
  Target whole_;
};

std::vector<Index> checked_strides(const ArrayInfo& info, std::vector<Index> strides) {
  if (strides.empty()) return strides_of(info.shape, bytes_of(info.scalar), info.fortran_order);
  if (strides.size() == info.shape.size()) return strides;
  throw Error(ErrorKind::bad_input, info.name + ": it needs one stride for each axis");
}

}  // namespace

std::shared_ptr<ArraySource> memory_source(ArrayInfo info, const void* data,
                                           std::vector<Index> strides) {
  Piece whole{whole_of(info.shape), static_cast<const std::byte*>(data),
              checked_strides(info, std::move(strides))};
  info.fortran_order =
      info.shape.size() > 1 && std::abs(whole.strides.front()) < std::abs(whole.strides.back());
  return std::make_shared<MemorySource>(std::move(info), std::move(whole));
}

std::shared_ptr<ArraySink> memory_sink(ArrayInfo info, void* data, std::vector<Index> strides) {
  Target whole(whole_of(info.shape), data, info.scalar);
  whole.strides = checked_strides(info, std::move(strides));
  info.chunk = {};
  return std::make_shared<MemorySink>(std::move(info), std::move(whole));
}

}  // namespace outcore
