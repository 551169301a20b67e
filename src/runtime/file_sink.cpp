#include "runtime/file_sink.h"

#include "io/chunks/chunk_encoder.h"
#include "io/chunks/chunked_source.h"
#include "io/hdf5/hdf5_file.h"
#include "io/png/picture.h"
#include "runtime/open_store.h"
#include "runtime/shared_output.h"
#include "support/parts.h"

namespace outcore::detail {
namespace {

class FileSink : public ArraySink {
 public:
  FileSink(Engine& engine, ArrayInfo about) : ArraySink(std::move(about)), engine_(engine) {
    engine.check_output(info().name);
  }

  bool is_shared() const final { return true; }
  void flush() override { file().sync(); }
  void publish() final {
    if (own_) own_->publish();
  }
  void close() noexcept final {
    own_.reset();
    others_.reset();
  }

 protected:
  /// Takes the space for `bytes`. Returns whether this rank writes what no task does.
  bool create(std::uint64_t bytes) {
    engine_.check_output(info().name);
    if (engine_.team->leads()) own_.emplace(info().name, engine_.meter).file().allocate(bytes);
    others_ = open_on_other_ranks(engine_, own_ ? &*own_ : nullptr, info().name);
    return own_.has_value();
  }
  const File& file() const { return own_ ? own_->file() : others_.value(); }

 private:
  Engine& engine_;
  std::optional<OutputFile> own_;
  std::optional<File> others_;
};

class RawFileSink : public FileSink {
 public:
  RawFileSink(Engine& engine, ArrayInfo about, RawFrame frame)
      : FileSink(engine, as_raw_output(std::move(about))), writer_(info(), std::move(frame)) {}

  FileCost cost(const ArrayPart& part) const override { return writer_.cost(part); }
  void open() override {
    if (create(writer_.file_bytes()) && product_of(info().shape) == 0) writer_.write_frame(file());
  }
  void write(const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> workspace) const override {
    writer_.write(file(), part, pieces, workspace);
  }

 private:
  RawWriter writer_;
};

class Hdf5FileSink final : public RawFileSink {
 public:
  Hdf5FileSink(Engine& engine, ArrayInfo about, std::unique_ptr<const Hdf5Frame> frame)
      : RawFileSink(engine, std::move(about), {frame->header, 0, frame->footer}),
        frame_(std::move(frame)) {
    if (!engine.is_elsewhere()) require_no_other_datasets(info().name);
  }

  void flush() override {
    RawFileSink::flush();
    require_no_other_datasets(info().name);
  }

 private:
  std::unique_ptr<const Hdf5Frame> frame_;  ///< The writer refers to its footer.
};

/// A chunk has its place only once it is compressed, and one process keeps the index of those.
class ChunkedHdf5Sink final : public ArraySink {
 public:
  ChunkedHdf5Sink(Engine& engine, Hdf5Layout layout, const ChunkEncoder& encoder)
      : ArraySink(encoder.info()), engine_(engine), layout_(std::move(layout)), encoder_(encoder) {
    engine.check_output(info().name);
    if (!engine.is_elsewhere()) require_no_other_datasets(info().name);
  }

  FileCost cost(const ArrayPart& part) const override { return encoder_.cost(part); }
  void open() override {
    engine_.check_output(info().name);
    if (!engine_.team->leads()) return;
    const File& file = output_.emplace(info().name, engine_.meter).file();
    if (!layout_.filter) file.require_space(product_of(info().shape) * bytes_of(info().scalar));
    index_ = make_hdf5_index(layout_, file);
  }
  void write(const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> workspace) const override {
    if (!output_) return;
    const File& file = output_->file();
    encoder_.encode(part, pieces, workspace, [&](const auto& position, auto bytes) {
      const std::uint64_t offset = index_->add_chunk(cell_at(position, info().chunk).begin, bytes);
      file.write(offset, bytes);
      file.settle(offset, bytes.size());
    });
  }
  void flush() override {
    if (!output_) return;
    output_->file().resize(index_->finish());
    output_->flush();
    require_no_other_datasets(info().name);
  }
  void publish() override {
    if (output_) output_->publish();
  }
  void close() noexcept override {
    index_.reset();
    output_.reset();
  }

 private:
  Engine& engine_;
  Hdf5Layout layout_;
  ChunkEncoder encoder_;
  std::optional<OutputFile> output_;
  std::unique_ptr<Hdf5ChunkIndex> index_;
};

class ByteFileSink final : public FileSink {
 public:
  ByteFileSink(Engine& engine, const std::string& name, std::function<void(const File&)> start)
      : FileSink(engine, {name, {}, Scalar::uint8}), start_(std::move(start)) {}

  void open() override {
    if (create(0)) start_(file());
  }
  void write(const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> /*workspace*/) const override {
    const auto bytes = static_cast<std::size_t>(part.size[0]);
    file().write(part.begin[0], {pieces.front().data, bytes});
    file().settle(part.begin[0], bytes);
  }

 private:
  std::function<void(const File&)> start_;
};

class PictureSink final : public FileSink {
 public:
  using FileSink::FileSink;

  FileCost cost(const ArrayPart& part) const override {
    return {static_cast<std::uint64_t>(product_of(part.size)) / 4, 1};
  }
  void open() override { create(0); }
  void write(const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> /*workspace*/) const override {
    const auto draw = [&]<class T>(T) {
      const auto* values = reinterpret_cast<const T*>(pieces.front().data);
      write_picture<T>(file(), {values, part.size[0], part.size[1], part.size[1]});
    };
    info().scalar == Scalar::float32 ? draw(float{}) : draw(double{});
  }
};

}  // namespace

std::shared_ptr<ArraySink> raw_file_sink(Engine& engine, ArrayInfo info, RawFrame frame) {
  return std::make_shared<RawFileSink>(engine, std::move(info), std::move(frame));
}

std::shared_ptr<ArraySink> hdf5_file_sink(Engine& engine, ArrayInfo info,
                                          const StoreOptions& options, bool as_netcdf) {
  reserve_for_hdf5(engine);
  StoreOptions all = complete_options(info, options, Compressor::Kind::none);
  const Compressor& compressor = all.compressor.value();
  Hdf5Layout layout{ArrayInfo{info.name, info.shape, info.scalar}};
  if (as_netcdf) layout.dimension_names = all.dimension_names;
  // HDF5 allows no chunk that is longer than its array, and so none for an empty one.
  if ((options.chunks.empty() && compressor.kind == Compressor::Kind::none) ||
      product_of(info.shape) == 0) {
    auto frame = std::make_unique<const Hdf5Frame>(make_hdf5_frame(layout));
    return std::make_shared<Hdf5FileSink>(engine, std::move(info), std::move(frame));
  }
  layout.info.chunk = all.chunks = overlap_of(whole_of(all.chunks), whole_of(info.shape)).size;
  layout.filter = hdf5_filter_for(compressor, layout.info);
  const ChunkEncoder encoder(info, all, ChunkEncoder::Wrapper::zlib);
  engine.input_sources.reserve_for_library("codecs", 0, encoder.heap_bytes());
  return std::make_shared<ChunkedHdf5Sink>(engine, std::move(layout), encoder);
}

std::shared_ptr<ArraySink> byte_file_sink(Engine& engine, const std::string& name,
                                          std::function<void(const File&)> start) {
  return std::make_shared<ByteFileSink>(engine, name, std::move(start));
}

std::shared_ptr<ArraySink> picture_sink(Engine& engine, ArrayInfo info) {
  return std::make_shared<PictureSink>(engine, std::move(info));
}

}  // namespace outcore::detail
