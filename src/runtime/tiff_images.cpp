#include "runtime/tiff_images.h"

#include <fmt/core.h>

#include "backends/disk/output_folder.h"
#include "backends/disk/output_tree.h"
#include "io/raw/raw_writer.h"
#include "io/tiff/series.h"
#include "io/tiff/tiff_file.h"
#include "runtime/file_sink.h"
#include "runtime/files.h"
#include "runtime/sink_output.h"
#include "support/parts.h"

namespace outcore::detail {
namespace {

void reserve_for_tiff(Engine& engine, std::size_t files = 0) {
  constexpr std::uint64_t bytes_for_each_file = 512;
  engine.input_sources.reserve_for_library("tiff", tiff_loading_bytes + files * bytes_for_each_file,
                                           0);
}

OpenArray add_tiff_input(Engine& engine, const StoredArray& array) {
  engine.input_sources.reserve_for_library("codecs", 0, array.heap_bytes);
  engine.input_sources.add_stored(array.source, array.member);
  return as_open_array(array.source);
}

std::string name_of_image(Index n) { return fmt::format("image_{:05}.tif", n); }

/// Whether a `TiffFolderSink` has written it.
bool is_own_image(const std::filesystem::path& path) {
  const std::string name = path.filename();
  std::error_code ignored;
  if (!name.starts_with("image_") || !name.ends_with(".tif") || !is_regular_file(path, ignored))
    return false;
  const File file = File::open(path, std::make_shared<DiskMeter>());
  std::string end(std::min<std::uint64_t>(file.size(), 512), '\0');
  file.read(file.size() - end.size(), std::as_writable_bytes(std::span(end)));
  return end.find(TiffFrame::software) != std::string::npos;
}

class TiffFolderSink final : public ArraySink {
 public:
  TiffFolderSink(Engine& engine, ArrayInfo about)
      : ArraySink(std::move(about)),
        engine_(engine),
        frame_(make_tiff_frame(info())),
        writer_({info().name, {info().shape[1], info().shape[2]}, info().scalar},
                {frame_.header, 0, frame_.footer}) {
    // A workload makes many sinks while it chooses its tile.
    check_older(false);
  }

  bool is_shared() const override { return true; }
  FileCost cost(const ArrayPart& part) const override {
    const FileCost each = writer_.cost(pixels_of(part));
    return {each.bytes * part.size[0], each.requests * part.size[0]};
  }

  void open() override {
    Team& team = *engine_.team;
    const std::filesystem::path path = info().name;
    if (team.leads()) {
      check_older(true);
      tree_.emplace(path, path / name_of_image(0), engine_.meter)
          .open(name_of_image(0), false)
          .require_space(writer_.file_bytes() * info().shape[0]);
      if (team.size() > 1) tree_->share();
    }
    const std::string hidden = team.gather(tree_ ? tree_->hidden_name().string() : "")[0];
    if (!tree_) tree_.emplace(path, path / name_of_image(0), engine_.meter, hidden);
  }

  /// There is one piece, which holds just `part`, in C order.
  void write(const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> /*workspace*/) const override {
    for (Index n = 0; n < part.size[0]; ++n) {
      const Piece& all = pieces.front();
      const Piece image{
          pixels_of(part), all.data + n * all.strides[0], {all.strides[1], all.strides[2]}};
      writer_.write(tree_->open(name_of_image(part.begin[0] + n), true), image.part, {&image, 1},
                    {});
    }
  }

  void flush() override {
    for (Index n = 0; n < info().shape[0]; ++n) tree_->open(name_of_image(n), true).sync();
    if (engine_.team->leads()) check_older(true);
  }
  void publish() override {
    if (engine_.team->leads()) tree_->publish();
  }
  void close() noexcept override { tree_.reset(); }

 private:
  static ArrayPart pixels_of(const ArrayPart& part) {
    return {{part.begin[1], part.begin[2]}, {part.size[1], part.size[2]}};
  }

  void check_older(bool is_thorough) const {
    const std::filesystem::path path = info().name;
    engine_.protect_inputs(path);
    std::error_code ignored;
    if (engine_.is_elsewhere()) return;
    if (!exists(path, ignored)) return check_output_path(path);
    check_folder_replaceable(resolve_output(path), path);
    for (const std::string& name : names_in(path)) {
      if (!is_own_image(path / name)) {
        throw Error(ErrorKind::bad_input,
                    fmt::format("{}: the folder exists and holds {}, which would be lost; name a "
                                "new folder",
                                info().name, quote(name)));
      }
      if (!is_thorough) return;
    }
  }

  Engine& engine_;
  TiffFrame frame_;
  RawWriter writer_;
  std::optional<OutputTree> tree_;
};

}  // namespace

bool names_tiff_series(const std::filesystem::path& path) {
  std::error_code ignored;
  if (path.filename().native().find('*') != std::string::npos && !exists(path, ignored))
    return has_tiff_extension(path) || path.native().ends_with('*');
  return !tiff_patterns_in(path).empty();
}

OpenArray open_tiff(Engine& engine, const std::filesystem::path& series) {
  std::error_code ignored;
  const bool is_folder = is_directory(series, ignored);
  const std::filesystem::path path = is_folder                  ? series
                                     : series.has_parent_path() ? series.parent_path()
                                                                : ".";
  auto folder = engine.input_sources.open_folder(path, path);
  std::vector<std::string> files =
      choose_tiff_series(path, names_in(path), is_folder ? "" : series.filename());
  reserve_for_tiff(engine, folder->survey().files);
  return add_tiff_input(engine, open_tiff_series(series, std::move(folder), std::move(files)));
}

OpenArray open_tiff(Engine& engine, const std::shared_ptr<File>& file) {
  reserve_for_tiff(engine);
  return add_tiff_input(engine, open_tiff_file(file));
}

std::shared_ptr<ArraySink> sink_for_images(Engine& engine, const Output& output,
                                           const ArrayInfo& info) {
  if (auto sink = sink_for(engine, output, info)) return sink;
  std::filesystem::path path = info.name;
  const bool is_folder = !path.has_filename() || !path.has_extension();
  if (!is_folder && !has_tiff_extension(path)) return nullptr;
  reserve_for_tiff(engine);
  if (is_folder) {
    if (!path.has_filename()) path = path.parent_path();
    return std::make_shared<TiffFolderSink>(engine, ArrayInfo{path, info.shape, info.scalar});
  }
  if (info.shape[0] > 1) {
    throw Error(
        ErrorKind::bad_input,
        fmt::format("{}: a .tif output holds one image, and there are {}; name a folder, as "
                    "in {}/",
                    info.name, info.shape[0], path.replace_extension().string()));
  }
  // The sink refers to its footer.
  struct Single {
    TiffFrame frame;
    std::shared_ptr<ArraySink> sink;
  };
  const auto single = std::make_shared<Single>(Single{make_tiff_frame(info), {}});
  single->sink = raw_file_sink(engine, info, {single->frame.header, 0, single->frame.footer});
  return {single, single->sink.get()};
}

}  // namespace outcore::detail
