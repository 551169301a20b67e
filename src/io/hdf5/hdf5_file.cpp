#include "io/hdf5/hdf5_file.h"

#include <blosc.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <cstring>
#include <mutex>

#include "io/chunks/chunked_source.h"
#include "io/copy.h"
#include "io/decode.h"
#include "io/raw/raw_source.h"
#include "machine/plugin.h"
#include "support/parts.h"
#include "support/text.h"

namespace outcore {
namespace {

std::atomic<bool> has_loaded_plugin = false;

/// The numbers under which The HDF Group has registered them.
constexpr int deflate_filter = 1;
constexpr int blosc_filter = 32001;
constexpr int zstd_filter = 32015;

Hdf5Library& library_for(const std::string& name) {
  static auto& library =
      load_plugin<Hdf5Library>("liboutcore_hdf5.so", "outcore_hdf5_library",
                               name + ": cannot load the HDF5 plug-in, which needs libhdf5");
  has_loaded_plugin = true;
  return library;
}

/// `file` must outlive the result.
std::unique_ptr<Hdf5File> open_metadata(const File& file) {
  // libhdf5 locks a file while it writes, and keeps some of the contents in memory until it closes.
  if (flock(file.fd(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(ErrorKind::bad_input,
                file.name() + ": a program has it open for writing; close it there first");
  }
  flock(file.fd(), LOCK_UN);
  return library_for(file.name())
      .open(file.name(), file.size(), [&file](std::uint64_t offset, std::span<std::byte> to) {
        return file.read(offset, to);
      });
}

bool has_text_at(const File& file, std::uint64_t offset, std::string_view text) {
  std::string found(text.size(), '\0');
  found.resize(file.read(offset, std::as_writable_bytes(std::span(found))));
  return found == text;
}

Codec codec_for(const std::string& name, const Hdf5Dataset::Filter& filter) {
  switch (filter.id) {
    case deflate_filter:
      return {Codec::Kind::deflate};
    case 2:
      return {Codec::Kind::shuffle, filter.settings[0]};
    case 3:
      return {Codec::Kind::fletcher32};
    case blosc_filter:
      return {Codec::Kind::blosc};
    case zstd_filter:
      return {Codec::Kind::zstd};
    default:
      throw Error(ErrorKind::bad_input,
                  fmt::format("{}: it has the filter {} ({}), which outcore does not decode; it "
                              "takes deflate, shuffle, fletcher32, zstd and blosc",
                              name, quote(filter.name), filter.id));
  }
}

ChunkFormat format_of(const std::string& name, const Hdf5Dataset& dataset) {
  // A contiguous dataset that was never written is read as chunks, none of which is stored.
  const bool is_chunked = dataset.layout == Hdf5Dataset::Layout::chunked;
  ChunkFormat format{dataset.shape,
                     is_chunked ? dataset.chunk : leading_size(dataset.shape, 1 << 15),
                     scalar_of(dataset.type), dataset.type.swapped};
  for (const Hdf5Dataset::Filter& filter : dataset.filters)
    format.codecs.push_back(codec_for(name, filter));
  if (dataset.fill.empty()) return format;
  std::memcpy(format.fill.emplace().data(), dataset.fill.data(), dataset.fill.size());
  if (format.is_swapped) swap_bytes(dataset.type, *format.fill);
  return format;
}

/// The dataset's fill value, if that is the one by which netCDF marks what was never written.
std::optional<long double> implied_fill_of(const ChunkFormat& format) {
  const std::optional<long double> usual = default_fill_of_netcdf(format.scalar);
  if (!usual || !format.fill) return std::nullopt;
  double fill = 0;
  decoder_for(format.scalar, Scalar::float64)(format.fill->data(), 1,
                                              reinterpret_cast<std::byte*>(&fill), 1);
  return fill == static_cast<double>(*usual) ? usual : std::nullopt;
}

class Hdf5Source final : public ChunkedSource {
 public:
  /// Without `metadata`, no chunk is stored.
  Hdf5Source(const std::string& name, const ChunkFormat& format, const Hdf5Dataset& dataset,
             std::shared_ptr<const File> file, std::unique_ptr<Hdf5File> metadata)
      : ChunkedSource(name, format, dataset.stored_bytes),
        file_(std::move(file)),
        metadata_(std::move(metadata)),
        filters_edges_(dataset.filters_edges),
        stored_bytes_(dataset.stored_bytes) {}

 private:
  void find_chunks(const ArrayPart& positions, std::span<std::byte> /*workspace*/,
                   const Visit& visit) const override {
    const std::vector<Index>& chunk = format().chunk;
    for_each_part(positions, std::vector<Index>(chunk.size(), 1), [&](const ArrayPart& each) {
      const ArrayPart elements = cell_at(each.begin, chunk);
      const auto found = metadata_ ? metadata_->find_chunk(elements.begin) : std::nullopt;
      if (!found) {
        require_sound_index(each.begin);
        return visit(each.begin, std::nullopt);
      }
      const bool is_filtered =
          filters_edges_ || overlap_of(elements, whole_of(format().shape)) == elements;
      visit(each.begin, StoredChunk{*file_, found->offset, found->bytes,
                                    is_filtered ? found->skipped_filters : ~0U});
    });
  }

  /// The usual index has no checksum, and a chunk whose key is damaged seems never to have been
  /// written. The chunks that can be found then lack some of the bytes that the index lists.
  void require_sound_index(const std::vector<Index>& absent) const {
    const std::scoped_lock lock(checking_);
    if (is_index_sound_ || !metadata_) return;
    // In a larger grid, the search could take longer than the job.
    constexpr Index most_chunks = 1 << 22;
    const ArrayPart all = whole_of(format().shape);
    if (product_of(cells_holding(all, format().chunk).size) > most_chunks) return;
    std::uint64_t bytes = 0;
    for_each_part(all, format().chunk, [&](const ArrayPart& chunk) {
      if (bytes < stored_bytes_)
        bytes += metadata_->find_chunk(chunk.begin).value_or(Hdf5Chunk{}).bytes;
    });
    is_index_sound_ = bytes >= stored_bytes_;
    if (is_index_sound_) return;
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: chunk [{}] cannot be found, and the index of chunks is damaged",
                            info().name, fmt::join(absent, ", ")));
  }

  std::shared_ptr<const File> file_;
  std::unique_ptr<Hdf5File> metadata_;
  bool filters_edges_;
  std::uint64_t stored_bytes_;
  mutable std::mutex checking_;
  mutable bool is_index_sound_ = false;
};

/// Its elements are part of the metadata, and take less than 64 KiB.
class CompactSource final : public ArraySource {
 public:
  CompactSource(const std::string& name, const Hdf5Dataset& dataset,
                std::shared_ptr<const File> file)
      : ArraySource({name, dataset.shape, scalar_of(dataset.type)}),
        file_(std::move(file)),
        contents_(dataset.contents) {
    if (dataset.type.swapped)
      swap_bytes(dataset.type, std::as_writable_bytes(std::span(contents_)));
  }

  void read(const ArrayPart& /*part*/, std::span<std::byte> /*workspace*/,
            const Take& take) const override {
    file_->check_read();
    take(piece_at(whole_of(info().shape), contents_.data(), info().scalar));
  }

 private:
  std::shared_ptr<const File> file_;
  std::string contents_;
};

std::shared_ptr<const ArraySource> contiguous_source(const std::string& name,
                                                     const Hdf5Dataset& dataset,
                                                     const std::shared_ptr<File>& file) {
  const std::uint64_t bytes = product_of(dataset.shape) * dataset.type.bytes;
  if (bytes > dataset.stored_bytes ||
      bytes > file->size() - std::min(file->size(), *dataset.offset))
    throw Error(ErrorKind::bad_input, name + ": it is truncated: its elements are not all there");
  file->drop_pages(0, 0);
  file->go_direct();
  return raw_source(name, file, {dataset.type, false, dataset.shape, *dataset.offset});
}

std::string find_dataset(Hdf5File& metadata, const std::filesystem::path& file,
                         const std::string& member) {
  const auto named = [&](const std::string& inner) { return inner.empty() ? file : file / inner; };
  std::filesystem::path found;
  Hdf5File::Kind kind = Hdf5File::Kind::group;
  for (const std::filesystem::path& step : std::filesystem::path(member)) {
    if (kind == Hdf5File::Kind::dataset) {
      throw Error(ErrorKind::bad_input, fmt::format("{}: it is a dataset, so it has no {}",
                                                    named(found).string(), quote(step.native())));
    }
    kind = metadata.kind_of(found / step);
    if (kind == Hdf5File::Kind::nothing) refuse_member(named(found), step, metadata.list(found));
    found /= step;
  }
  if (kind == Hdf5File::Kind::dataset) return found;
  return found / only_array_in(named(found), metadata.list(found));
}

}  // namespace

bool is_hdf5_loaded() { return has_loaded_plugin; }

bool is_hdf5_file(const File& file) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  if (has_text_at(file, 0, signature)) return true;
  // It may follow a block of the user's own, whose length is a power of two.
  for (std::uint64_t offset = 512; offset < std::min(file.size(), 128 * kib); offset *= 2) {
    if (has_text_at(file, offset, signature))
      return !has_text_at(file, 0, "MATLAB") && !has_text_at(file, 257, "ustar");
  }
  return false;
}

bool has_hdf5_dataset(const File& file, const std::string& member) {
  const std::unique_ptr<Hdf5File> metadata = open_metadata(file);
  std::filesystem::path found;
  Hdf5File::Kind kind = Hdf5File::Kind::group;
  for (const std::filesystem::path& step : std::filesystem::path(member)) {
    if (kind != Hdf5File::Kind::group) return false;
    kind = metadata->kind_of(found /= step);
  }
  return kind == Hdf5File::Kind::dataset;
}

StoredArray open_hdf5_array(const std::shared_ptr<File>& file, const std::string& member) {
  std::unique_ptr<Hdf5File> metadata = open_metadata(*file);
  const std::string path = find_dataset(*metadata, file->name(), member);
  const std::string name = file->name() + "/" + without_controls(path);
  const Hdf5Dataset dataset = metadata->open(path);
  require_sane_shape(name, dataset.shape, scalar_of(dataset.type));
  const ChunkFormat format = format_of(name, dataset);
  if (dataset.layout != Hdf5Dataset::Layout::chunked) metadata.reset();
  std::shared_ptr<const ArraySource> stored;
  if (dataset.layout == Hdf5Dataset::Layout::compact) {
    stored = std::make_shared<CompactSource>(name, dataset, file);
  } else if (dataset.offset) {
    stored = contiguous_source(name, dataset, file);
  } else {
    stored = std::make_shared<Hdf5Source>(name, format, dataset, file, std::move(metadata));
  }
  return {unpacked(std::move(stored), dataset.attributes, implied_fill_of(format)), path,
          format.heap_bytes(), dataset.axes};
}

std::optional<Hdf5Dataset::Filter> hdf5_filter_for(const Compressor& compressor,
                                                   const ArrayInfo& info) {
  const auto level = static_cast<unsigned>(compressor.level.value());
  switch (compressor.kind) {
    case Compressor::Kind::none:
      return std::nullopt;
    case Compressor::Kind::zstd:
      return {{zstd_filter, "zstd", {level}}};
    case Compressor::Kind::gzip:
      return {{deflate_filter, "deflate", {level}}};
    case Compressor::Kind::blosc:
      break;
  }
  constexpr unsigned filter_version = 2;
  const auto element_bytes = static_cast<unsigned>(bytes_of(info.scalar));
  return {{blosc_filter,
           "blosc",
           {filter_version, BLOSC_VERSION_FORMAT, element_bytes,
            static_cast<unsigned>(product_of(info.chunk)) * element_bytes, level,
            static_cast<unsigned>(compressor.shuffle),
            static_cast<unsigned>(blosc_compname_to_compcode(compressor.codec.c_str()))}}};
}

Hdf5Frame make_hdf5_frame(const Hdf5Layout& layout) {
  return library_for(layout.info.name).make_frame(layout);
}

std::unique_ptr<Hdf5ChunkIndex> make_hdf5_index(const Hdf5Layout& layout, const File& file) {
  return library_for(layout.info.name)
      .make_index(
          layout,
          [&file](std::uint64_t offset, std::span<std::byte> to) { return file.read(offset, to); },
          [&file](std::uint64_t offset, std::string_view bytes) {
            file.write(offset, std::as_bytes(std::span(bytes)));
          });
}

void require_no_other_datasets(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  const auto refuse = [&](const std::string& held) {
    throw Error(
        ErrorKind::bad_input,
        fmt::format("{}: the output exists and holds {}, which would be lost; name a new file",
                    path.string(), held));
  };
  const File file = File::open(path, std::make_shared<DiskMeter>());
  if (file.size() == 0) return;
  if (!is_hdf5_file(file)) refuse("something other than HDF5");
  for (const StoreMember& member : open_metadata(file)->list("")) {
    const bool is_own =
        member.name == Hdf5Frame::dataset && member.role != StoreMember::Role::no_array;
    if (!is_own && member.role != StoreMember::Role::dimension) refuse(quote(member.name));
  }
}

}  // namespace outcore
