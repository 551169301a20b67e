#include "io/npz/npz_matrix.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/entries/sources.h"
#include "io/npz/zip_directory.h"
#include "support/text.h"

namespace outcore::sources {
namespace {

using Format = NpzMatrix::Format;

class Archive {
 public:
  explicit Archive(const std::shared_ptr<File>& file)
      : file_(file), members_(read_zip_directory(*file)) {}

  bool has(const std::string& key) const { return members_.contains(key + ".npy"); }

  /// Throws unless all members are arrays.
  std::vector<std::string> keys() const {
    std::vector<std::string> all;
    for (const auto& [name, member] : members_) {
      if (name == "[Content_Types].xml" || name == "mimetype")
        refuse(file_->name(), "it is a spreadsheet's workbook; save the sheet as CSV");
      if (name.ends_with(".npy")) all.push_back(name.substr(0, name.size() - 4));
    }
    if (all.empty() || (all.size() < members_.size() && !has("format")))
      refuse(file_->name(), "it is a zip archive; extract it with unzip, and name a file in it");
    return all;
  }

  StoredArray array(const std::string& key) const {
    const ZipMember& member = find(key);
    const std::string name = fmt::format("{}: {}.npy", file_->name(), key);
    ByteStream stream = stream_of(member);
    const RawArray npy = read_npy_array(name, member.bytes, [&](std::span<std::byte> to) {
      const bool whole = stream.read(to) == to.size();
      if (!whole && stream.fault() == ByteStream::Fault::damaged) {
        refuse(name, "the compressed data is damaged");
      }
      return whole;
    });
    return {file_, name, npy, member.begin, member.end, member.packing, member.crc};
  }

  StoredArray indices(const std::string& key) const {
    StoredArray found = array(key);
    found.require_indices();
    return found;
  }

  /// It is stored as a string, of bytes or of UTF-32, after a header that ends with a newline.
  Format format() const {
    std::string text(page_bytes, '\0');
    text.resize(stream_of(find("format")).read(std::as_writable_bytes(std::span(text))));
    text.erase(0, text.rfind('\n') + 1);
    std::erase(text, '\0');
    constexpr std::array<std::string_view, 5> names{"csr", "csc", "coo", "bsr", "dia"};
    const auto* name = std::find(names.begin(), names.end(), text);
    if (name == names.end()) {
      refuse(file_->name(), fmt::format("the sparse format {} is not one of: {}", quote(text),
                                        fmt::join(names, ", ")));
    }
    return static_cast<Format>(name - names.begin());
  }

 private:
  const ZipMember& find(const std::string& key) const {
    const auto member = members_.find(key + ".npy");
    if (member != members_.end()) return member->second;
    refuse(file_->name(),
           fmt::format("this .npz file holds {}, which is neither one dense array nor a sparse "
                       "matrix: it has no array \"{}\". Write a dense one with numpy.save, and a "
                       "sparse one with scipy.sparse.save_npz",
                       quote(fmt::to_string(fmt::join(keys(), ", "))), key));
  }

  ByteStream stream_of(const ZipMember& member) const {
    return {*file_, member.begin, member.end, member.packing, buffer_.span().first(page_bytes)};
  }

  std::shared_ptr<const File> file_;
  std::map<std::string, ZipMember> members_;
  SmallBuffer buffer_;
};

Extent block_of(const NpzMatrix& matrix) {
  const std::vector<Index>& shape = matrix.data.npy.shape;
  const Index places = matrix.minor.npy.shape[0];
  if (matrix.format == Format::dia && shape.size() == 2 && shape[0] == places) return {1, shape[1]};
  if (matrix.format == Format::bsr && shape.size() == 3 && shape[0] == places && shape[1] > 0 &&
      shape[2] > 0 && matrix.size.rows % shape[1] == 0 && matrix.size.cols % shape[2] == 0) {
    return {shape[1], shape[2]};
  }
  refuse(matrix.data.name, fmt::format("its shape ({}) does not suit {} {} of a matrix of {} x {}",
                                       fmt::join(shape, ", "), places,
                                       matrix.format == Format::dia ? "diagonals" : "blocks",
                                       matrix.size.rows, matrix.size.cols));
}

/// SciPy stores a vector as one compressed row, or with its places in the one row of `coords`.
NpzMatrix vector_in(const Archive& archive, Format format) {
  const StoredArray shape = archive.indices("shape");
  const SmallBuffer buffer;
  ArrayStream stream(shape, buffer.span());
  std::uint64_t length = 0;
  stream.read_integers(1, &length);
  stream.finish();
  NpzMatrix vector;
  vector.format = Format::vector;
  vector.size = checked_size(shape.name, {static_cast<Index>(length), 1});
  vector.minor = archive.array(format != Format::coo   ? "indices"
                               : archive.has("coords") ? "coords"
                                                       : "col");
  std::vector<Index>& sides = vector.minor.npy.shape;
  if (sides.size() == 2 && sides[0] == 1) sides.erase(sides.begin());
  vector.minor.require_indices();
  vector.data = archive.array("data");
  vector.data.require_length(vector.minor.elements(), "one for each index");
  return vector;
}

NpzMatrix matrix_in(const Archive& archive, Format format) {
  NpzMatrix matrix;
  matrix.format = format;
  matrix.size = read_shape(archive.array("shape"));
  matrix.data = archive.array("data");
  matrix.minor = archive.indices(format == Format::coo   ? "col"
                                 : format == Format::dia ? "offsets"
                                                         : "indices");
  if (matrix.is_padded()) {
    matrix.block = block_of(matrix);
  } else {
    matrix.data.require_length(matrix.minor.elements(), "one for each index");
  }
  if (format == Format::coo) {
    matrix.major = archive.indices("row");
    matrix.major.require_length(matrix.minor.elements(), "one for each value");
  } else if (format != Format::dia) {
    const bool by_columns = format == Format::csc;
    matrix.major = archive.indices("indptr");
    matrix.major.require_length(
        (by_columns ? matrix.size.cols : matrix.size.rows / matrix.block.rows) + 1,
        by_columns ? "one more than there are columns" : "one more than there are rows");
  }
  return matrix;
}

}  // namespace

NpzMatrix NpzMatrix::open(const std::shared_ptr<File>& file) {
  const Archive archive(file);
  const Format format = archive.format();
  const bool is_vector = archive.array("shape").elements() == 1;
  NpzMatrix matrix = is_vector ? vector_in(archive, format) : matrix_in(archive, format);
  file->drop_pages(0, 0);
  file->go_direct();
  return matrix;
}

std::optional<StoredArray> only_array_in(const std::shared_ptr<File>& file) {
  const Archive archive(file);
  const std::vector<std::string> keys = archive.keys();
  if (keys.size() > 1) return std::nullopt;
  StoredArray array = archive.array(keys[0]);
  file->drop_pages(0, 0);
  file->go_direct();
  return array;
}

}  // namespace outcore::sources
