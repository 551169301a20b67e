#include "io/tiff/tiff_file.h"

#include <fmt/core.h>

#include "io/raw/raw_source.h"
#include "machine/plugin.h"
#include "support/division.h"
#include "support/parts.h"

namespace outcore {
namespace {

const TiffLibrary& tiff_library_for(const std::string& name) {
  static const auto& library =
      load_plugin<TiffLibrary>("liboutcore_tiff.so", "outcore_tiff_library",
                               name + ": cannot load the TIFF plug-in, which needs libtiff");
  return library;
}

/// libtiff reads a few bytes at a time, and `File` keeps no pages. So this keeps the last ones.
TiffLibrary::Stream stream_of(const File& file) {
  const auto read = [&file, start = std::uint64_t{0}, held = std::vector<std::byte>()](
                        std::uint64_t offset, std::span<std::byte> to) mutable -> std::size_t {
    constexpr std::uint64_t most_held = 16 * kib;
    if (to.size() > most_held - page_bytes) return file.read(offset, to);
    if (offset < start || offset + to.size() > start + held.size()) {
      start = round_down(offset, page_bytes);
      held.resize(most_held);
      held.resize(file.read(start, held));
    }
    const std::size_t skipped = std::min<std::size_t>(offset - start, held.size());
    const std::size_t count = std::min(to.size(), held.size() - skipped);
    std::copy_n(held.data() + skipped, count, to.data());
    return count;
  };
  return {file.name(), file.size(), read};
}

std::string describe_image(const TiffImage& image) {
  return fmt::format("{} x {} pixels of {}", image.rows, image.columns,
                     name_of(scalar_of(image.type)));
}

std::uint64_t chunk_bytes_of(const TiffImage& image) {
  return image.offset != 0 ? 0 : image.chunk_rows * image.chunk_columns * image.type.bytes;
}

class TiffSource final : public ArraySource {
 public:
  using OpenFile = std::function<std::shared_ptr<File>(Index image)>;

  TiffSource(const std::string& name, std::vector<TiffImage> images, bool is_stack, OpenFile open)
      : ArraySource(info_of(name, images, is_stack)),
        images_(std::move(images)),
        open_(std::move(open)) {}

  /// What libtiff allocates to decode a chunk, with the state of a codec.
  std::uint64_t heap_bytes() const {
    std::uint64_t most = 0;
    for (const TiffImage& image : images_) {
      if (image.offset == 0) most = std::max(most, image.most_encoded_bytes + mib);
    }
    return most;
  }

  FileCost cost(const ArrayPart& part, std::uint64_t /*workspace_bytes*/) const override {
    constexpr double work_to_decode_a_byte = 150;
    FileCost cost;
    for_each_image(part, [&](Index n, const ArrayPart& pixels) {
      const TiffImage& image = images_[n];
      const Index unit = image.offset != 0 ? 1 : image.chunk_rows;
      const Index rows = divide_up(pixels.size[0], unit) * unit;
      const std::uint64_t bytes = rows * image.columns * image.type.bytes;
      cost.bytes += bytes;
      cost.requests += image.offset != 0 ? 1 : 1 + rows / unit;
      cost.flops += image.offset != 0 ? 0 : work_to_decode_a_byte * static_cast<double>(bytes);
    });
    return cost;
  }

  void read(const ArrayPart& part, std::span<std::byte> workspace,
            const Take& take) const override {
    for_each_image(part, [&](Index n, const ArrayPart& pixels) {
      read_image(n, pixels, workspace, [&](Piece piece) {
        if (info().shape.size() == 3) {
          piece.part.begin.insert(piece.part.begin.begin(), n);
          piece.part.size.insert(piece.part.size.begin(), 1);
          piece.strides.insert(piece.strides.begin(), 0);
        }
        take(piece);
      });
    });
  }

 private:
  static ArrayInfo info_of(const std::string& name, const std::vector<TiffImage>& images,
                           bool is_stack) {
    const TiffImage& first = images[0];
    ArrayInfo info{name, {first.rows, first.columns}, scalar_of(first.type)};
    if (first.offset == 0) info.chunk = {std::min(first.chunk_rows, first.rows), first.columns};
    if (is_stack) info.shape.insert(info.shape.begin(), std::ssize(images));
    if (is_stack && first.offset == 0) info.chunk.insert(info.chunk.begin(), 1);
    info.least_workspace = 4 * page_bytes;
    for (const TiffImage& image : images) {
      info.least_workspace =
          std::max(info.least_workspace, round_up(chunk_bytes_of(image), page_bytes));
    }
    info.most_workspace = info.least_workspace + first.rows * first.columns * first.type.bytes;
    return info;
  }

  template <class Visit>
  void for_each_image(const ArrayPart& part, const Visit& visit) const {
    require_inside(part, info().shape);
    if (product_of(part.size) == 0) return;
    if (part.size.size() == 2) return visit(0, part);
    const ArrayPart pixels{{part.begin[1], part.begin[2]}, {part.size[1], part.size[2]}};
    for (Index n = part.begin[0]; n < part.begin[0] + part.size[0]; ++n) visit(n, pixels);
  }

  void read_image(Index n, const ArrayPart& pixels, std::span<std::byte> workspace,
                  const Take& take) const {
    const TiffImage& image = images_[n];
    const std::shared_ptr<File> file = open_(n);
    const std::vector<Index> shape{image.rows, image.columns};
    if (image.offset != 0) {
      return raw_source(file->name(), file, {image.type, false, shape, image.offset})
          ->read(pixels, workspace, take);
    }
    const std::vector<Index> chunk{image.chunk_rows, image.chunk_columns};
    tiff_library_for(file->name())
        .decode(stream_of(*file), image, pixels.begin[0], pixels.size[0], workspace,
                [&](Index row, Index column) {
                  take({overlap_of({{row, column}, chunk}, whole_of(shape)), workspace.data(),
                        strides_of(chunk, image.type.bytes)});
                });
  }

  std::vector<TiffImage> images_;
  OpenFile open_;
};

bool are_alike(const TiffImage& a, const TiffImage& b) {
  return a.rows == b.rows && a.columns == b.columns && scalar_of(a.type) == scalar_of(b.type);
}

}  // namespace

bool is_tiff_file(const File& file) {
  std::string start(4, '\0');
  start.resize(file.read(0, std::as_writable_bytes(std::span(start))));
  using namespace std::string_view_literals;
  return start == "II*\0"sv || start == "MM\0*"sv || start == "II+\0"sv || start == "MM\0+"sv;
}

StoredArray open_tiff_file(const std::shared_ptr<File>& file) {
  std::vector<TiffImage> images = tiff_library_for(file->name()).list(stream_of(*file));
  for (std::size_t n = 1; n < images.size(); ++n) {
    if (are_alike(images[n], images[0])) continue;
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: image {} has {}, but image 0 has {}", file->name(), n,
                            describe_image(images[n]), describe_image(images[0])));
  }
  if (std::ranges::count(images, 0U, &TiffImage::offset) == 0) file->go_direct();
  const bool is_stack = images.size() > 1;
  const auto source = std::make_shared<TiffSource>(file->name(), std::move(images), is_stack,
                                                   [file](Index) { return file; });
  return {source, "", source->heap_bytes()};
}

StoredArray open_tiff_series(const std::string& name, std::shared_ptr<const InputFolder> folder,
                             std::vector<std::string> files) {
  const auto open = [&name, &folder](const std::string& file) {
    std::optional<File> opened = folder->open(file);
    if (!opened) throw_changed(name);
    return std::move(*opened);
  };
  std::vector<TiffImage> images;
  for (const std::string& each : files) {
    const File file = open(each);
    const std::vector<TiffImage> own = tiff_library_for(name).list(stream_of(file));
    if (own.size() > 1) {
      throw Error(ErrorKind::bad_input,
                  fmt::format("{}: it holds {} images, but each file of a series must hold one",
                              file.name(), own.size()));
    }
    images.push_back(own[0]);
  }
  // It may be the first image that is the odd one.
  const bool is_first_odd =
      images.size() > 2 && !are_alike(images[0], images[1]) && are_alike(images[1], images[2]);
  const std::size_t model = is_first_odd ? 1 : 0;
  std::vector<bool> is_plain;
  for (std::size_t n = 0; n < images.size(); ++n) {
    is_plain.push_back(images[n].offset != 0);
    if (are_alike(images[n], images[model])) continue;
    throw Error(
        ErrorKind::bad_input,
        fmt::format("{}: it has {}, but {} has {}", (folder->path() / files[n]).string(),
                    describe_image(images[n]), files[model], describe_image(images[model])));
  }
  const std::string member = files[0];
  const auto source = std::make_shared<TiffSource>(
      name, std::move(images), true,
      [folder = std::move(folder), files = std::move(files), is_plain](Index n) {
        std::optional<File> file = folder->open(files[n]);
        if (!file) throw_changed(folder->path());
        if (is_plain[n]) file->go_direct();
        return std::make_shared<File>(std::move(*file));
      });
  return {source, member, source->heap_bytes()};
}

TiffFrame make_tiff_frame(const ArrayInfo& info) {
  const auto image = std::span(info.shape).last(2);
  return tiff_library_for(info.name).make_frame(image[0], image[1], element_type_of(info.scalar));
}

}  // namespace outcore
