/// `liboutcore_tiff.so`.
#include "io/tiff/library.h"

#include <fmt/core.h>
#include <tiffio.h>

#include <array>
#include <charconv>
#include <cstdarg>
#include <memory>

#include "outcore/error.h"
#include "support/text.h"

namespace outcore::tiff {
namespace {

/// An open file, which is read from a stream, or else written to a frame.
class Handle {
 public:
  explicit Handle(const TiffLibrary::Stream& file) : file_(&file) { open(file.name, "rm"); }
  Handle(TiffFrame& frame, bool is_big) : frame_(&frame) { open("a frame", is_big ? "w8" : "w"); }
  ~Handle() {
    tiff_.reset();
    current = nullptr;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  TIFF* get() const { return tiff_.get(); }
  template <class Value>
  Value field(ttag_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }
  bool has_failed() const { return failure_ || complaint_[0] != 0; }
  /// What is written meanwhile is not kept.
  void set_in_pixels(bool value) { is_in_pixels_ = value; }

  [[noreturn]] void refuse(const std::string& cause) const {
    if (failure_) std::rethrow_exception(failure_);
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: {}{}{}", file_ != nullptr ? file_->name : "TIFF", cause,
                            complaint_[0] != 0 ? ": " : "", without_controls(complaint_.data())));
  }

  /// libtiff's handlers serve the whole process, so its other users' messages are passed on.
  static void install_handlers() {
    static const TIFFErrorHandler other_errors =
        TIFFSetErrorHandler([](const char* module, const char* format, va_list values) {
          if (current == nullptr) {
            if (other_errors != nullptr) other_errors(module, format, values);
          } else if (current->complaint_[0] == 0) {
            std::vsnprintf(current->complaint_.data(), current->complaint_.size(), format, values);
          }
        });
    static const TIFFErrorHandler other_warnings =
        TIFFSetWarningHandler([](const char* module, const char* format, va_list values) {
          if (current == nullptr && other_warnings != nullptr)
            other_warnings(module, format, values);
        });
  }
  void forget_complaint() { complaint_[0] = 0; }

 private:
  static Handle& of(thandle_t handle) { return *static_cast<Handle*>(handle); }

  void open(const std::string& name, const char* mode) {
    current = this;
    tiff_.reset(TIFFClientOpen(
        name.c_str(), mode, this, read, write, seek, [](thandle_t) { return 0; },
        [](thandle_t handle) -> toff_t { return of(handle).size(); }, nullptr, nullptr));
    if (tiff_) return;
    current = nullptr;
    refuse("it is not a TIFF file, or is damaged");
  }

  std::uint64_t size() const { return file_ != nullptr ? file_->bytes : written_; }

  /// No exception may pass through libtiff.
  template <class Transfer>
  tmsize_t guarded(const Transfer& transfer) noexcept try {
    const std::size_t count = transfer();
    position_ += count;
    return static_cast<tmsize_t>(count);
  } catch (...) {
    failure_ = std::current_exception();
    return -1;
  }

  static tmsize_t read(thandle_t handle, void* to, tmsize_t bytes) {
    Handle& self = of(handle);
    if (self.file_ == nullptr || self.position_ >= self.size()) return 0;
    return self.guarded([&] {
      return self.file_->read(self.position_, {static_cast<std::byte*>(to), std::size_t(bytes)});
    });
  }

  static tmsize_t write(thandle_t handle, void* from, tmsize_t bytes) {
    Handle& self = of(handle);
    return self.guarded([&] {
      self.written_ = std::max<std::uint64_t>(self.written_, self.position_ + bytes);
      if (self.is_in_pixels_) {
        self.pixels_end_ = self.written_;
        return bytes;
      }
      const bool is_footer = self.pixels_end_ > 0 && self.position_ >= self.pixels_end_;
      std::string& text = is_footer ? self.frame_->footer : self.frame_->header;
      const std::size_t at = self.position_ - (is_footer ? self.pixels_end_ : 0);
      text.resize(std::max<std::size_t>(text.size(), at + bytes));
      text.replace(at, bytes, static_cast<const char*>(from), bytes);
      return bytes;
    });
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    Handle& self = of(handle);
    const toff_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.position_ : self.size();
    return self.position_ = base + offset;
  }

  static inline thread_local Handle* current = nullptr;

  const TiffLibrary::Stream* file_ = nullptr;
  TiffFrame* frame_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t pixels_end_ = 0;
  bool is_in_pixels_ = false;
  std::exception_ptr failure_;
  std::array<char, 200> complaint_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

ElementType type_of(const Handle& tiff) {
  const auto samples = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  if (samples != 1 || tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_PALETTE)
    tiff.refuse("it is a colour image, but must be a grey one");
  const auto bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto format = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const bool is_real = format == SAMPLEFORMAT_IEEEFP;
  if (format < SAMPLEFORMAT_UINT || format > SAMPLEFORMAT_IEEEFP ||
      (bits != 16 && bits != 32 && bits != 64 && (bits != 8 || is_real))) {
    tiff.refuse(
        fmt::format("its pixels have {} bits in the format {}, but must be real numbers of 8, 16, "
                    "32 or 64 bits",
                    bits, format));
  }
  using Kind = ElementType::Kind;
  return {is_real                      ? Kind::real
          : format == SAMPLEFORMAT_INT ? Kind::integer
                                       : Kind::natural,
          bits / 8, TIFFIsByteSwapped(tiff.get()) != 0};
}

TiffImage describe(const Handle& tiff, std::uint64_t file_bytes) {
  const auto length = [&](ttag_t tag) { return Index{tiff.field<std::uint32_t>(tag)}; };
  TiffImage image{TIFFCurrentDirOffset(tiff.get()), length(TIFFTAG_IMAGELENGTH),
                  length(TIFFTAG_IMAGEWIDTH), type_of(tiff)};
  const bool is_tiled = TIFFIsTiled(tiff.get()) != 0;
  image.chunk_rows =
      is_tiled ? length(TIFFTAG_TILELENGTH) : std::min(length(TIFFTAG_ROWSPERSTRIP), image.rows);
  image.chunk_columns = is_tiled ? length(TIFFTAG_TILEWIDTH) : image.columns;
  const auto [least, most] =
      std::minmax({image.rows, image.columns, image.chunk_rows, image.chunk_columns});
  if (least < 1 || most > Index{1} << 20) tiff.refuse("its size is out of range");
  const auto compression = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  // JBIG is for images of one bit, and the wheel leaves its library out.
  if (compression == COMPRESSION_JBIG || TIFFIsCODECConfigured(compression) == 0)
    tiff.refuse(fmt::format("it has the compression {}, which cannot be decoded", compression));

  bool is_plain = !is_tiled && compression == COMPRESSION_NONE &&
                  tiff.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
  const std::uint64_t first = TIFFGetStrileOffset(tiff.get(), 0);
  const std::uint64_t row_bytes = image.columns * image.type.bytes;
  const auto chunks = is_tiled ? TIFFNumberOfTiles(tiff.get()) : TIFFNumberOfStrips(tiff.get());
  for (std::uint32_t n = 0; n < chunks; ++n) {
    const std::uint64_t offset = TIFFGetStrileOffset(tiff.get(), n);
    const std::uint64_t bytes = TIFFGetStrileByteCount(tiff.get(), n);
    if (offset == 0 || bytes == 0 || bytes > file_bytes - std::min(file_bytes, offset))
      tiff.refuse("it is truncated: its pixels are not all there");
    is_plain = is_plain && offset == first + n * image.chunk_rows * row_bytes;
    image.most_encoded_bytes = std::max(image.most_encoded_bytes, bytes);
  }
  if (is_plain && image.rows * row_bytes > file_bytes - first)
    tiff.refuse("it is truncated: its pixels are not all there");
  image.offset = is_plain ? first : 0;
  return image;
}

/// How many images ImageJ says that the file has, or 0 if another program wrote it.
std::uint64_t images_by_imagej(const Handle& tiff) {
  constexpr std::string_view key = "\nimages=";
  const auto* text = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION);
  const std::string_view description = text != nullptr ? text : "";
  const std::size_t at = description.find(key);
  std::uint64_t count = 0;
  if (description.starts_with("ImageJ=") && at != std::string_view::npos)
    std::from_chars(description.data() + at + key.size(), description.data() + description.size(),
                    count);
  return count;
}

class Library final : public TiffLibrary {
 public:
  Library() { Handle::install_handlers(); }

  std::vector<TiffImage> list(const Stream& file) const override {
    Handle tiff(file);
    const std::uint64_t stated = images_by_imagej(tiff);
    std::vector<TiffImage> images;
    for (;;) {
      // It complains of tags that do not matter here, too.
      tiff.forget_complaint();
      if ((tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0)
        images.push_back(describe(tiff, file.bytes));
      if (TIFFLastDirectory(tiff.get()) != 0) break;
      if (TIFFReadDirectory(tiff.get()) == 0) tiff.refuse("it is damaged");
    }
    if (images.empty()) tiff.refuse("it holds only thumbnails");
    if (stated > images.size()) {
      tiff.refuse(
          fmt::format("it lists only {} of its {} images, as ImageJ's stacks over 4 GB do; save it "
                      "as an image sequence",
                      images.size(), stated));
    }
    return images;
  }

  void decode(const Stream& file, const TiffImage& image, Index first_row, Index rows,
              std::span<std::byte> buffer, const TakeChunk& take) const override {
    Handle tiff(file);
    if (TIFFCurrentDirOffset(tiff.get()) != image.directory &&
        TIFFSetSubDirectory(tiff.get(), image.directory) == 0)
      tiff.refuse("it is damaged");
    tiff.forget_complaint();
    const bool is_tiled = TIFFIsTiled(tiff.get()) != 0;
    const Index across = (image.columns + image.chunk_columns - 1) / image.chunk_columns;
    for (Index n = first_row / image.chunk_rows * across;; ++n) {
      const Index row = n / across * image.chunk_rows;
      if (row >= first_row + rows) return;
      const Index height =
          is_tiled ? image.chunk_rows : std::min(image.chunk_rows, image.rows - row);
      const Index bytes = height * image.chunk_columns * image.type.bytes;
      const auto decoder = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
      if (bytes > std::ssize(buffer) || decoder(tiff.get(), n, buffer.data(), bytes) != bytes ||
          tiff.has_failed())
        tiff.refuse(fmt::format("it is damaged at row {}", row));
      take(row, n % across * image.chunk_columns);
    }
  }

  TiffFrame make_frame(Index rows, Index columns, ElementType type) const override {
    TiffFrame frame;
    const Index row_bytes = columns * type.bytes;
    Handle tiff(frame, rows * row_bytes > Index{0xffff0000});
    const int format = type.kind == ElementType::Kind::real      ? SAMPLEFORMAT_IEEEFP
                       : type.kind == ElementType::Kind::integer ? SAMPLEFORMAT_INT
                                                                 : SAMPLEFORMAT_UINT;
    TIFFSetField(tiff.get(), TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(rows));
    TIFFSetField(tiff.get(), TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(columns));
    TIFFSetField(tiff.get(), TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows));
    TIFFSetField(tiff.get(), TIFFTAG_BITSPERSAMPLE, 8 * type.bytes);
    TIFFSetField(tiff.get(), TIFFTAG_SAMPLESPERPIXEL, 1);
    TIFFSetField(tiff.get(), TIFFTAG_SAMPLEFORMAT, format);
    TIFFSetField(tiff.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff.get(), TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff.get(), TIFFTAG_SOFTWARE, TiffFrame::software);
    std::vector<std::byte> row(row_bytes);
    tiff.set_in_pixels(true);
    for (Index n = 0; n < rows; ++n) TIFFWriteRawStrip(tiff.get(), 0, row.data(), row_bytes);
    tiff.set_in_pixels(false);
    if (TIFFWriteDirectory(tiff.get()) == 0 || tiff.has_failed()) tiff.refuse("cannot lay it out");
    return frame;
  }
};

}  // namespace
}  // namespace outcore::tiff

/// Null for a caller of another version.
extern "C" [[gnu::visibility("default")]] outcore::TiffLibrary* outcore_tiff_library(
    const char* version) {
  static outcore::tiff::Library library;
  return std::string_view(version) == OUTCORE_VERSION ? &library : nullptr;
}
