#include "formats/sparse/npz_matrix.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "formats/sparse/sources.h"
#include "formats/sparse/zip_directory.h"
#include "formats/text.h"

namespace outcore::sources {
namespace {

using Format = NpzMatrix::Format;

class Archive {
 public:
  explicit Archive(const std::shared_ptr<File>& file)
      : file_(file), members_(read_zip_directory(*file)) {}

  StoredArray array(const std::string& key) const {
    const ZipMember& member = find(key);
    const std::string name = fmt::format("{}: {}.npy", file_->name(), key);
    ByteStream stream = stream_of(member);
    const NpyArray npy = read_npy_array(name, member.bytes, [&](std::span<std::byte> to) {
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
           fmt::format("this .npz file is not a sparse matrix: it has no array \"{}\". Write a "
                       "sparse matrix with scipy.sparse.save_npz, and a dense one with numpy.save",
                       key));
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

}  // namespace

NpzMatrix NpzMatrix::open(const std::shared_ptr<File>& file) {
  const Archive archive(file);
  NpzMatrix matrix;
  const Format format = matrix.format = archive.format();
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
  file->drop_pages(0, 0);
  file->go_direct();
  return matrix;
}

}  // namespace outcore::sources
