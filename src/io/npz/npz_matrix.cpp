#include "io/npz/npz_matrix.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>

#include "io/decode.h"
#include "io/entries/sources.h"
#include "io/npy/header.h"
#include "io/npz/zip_directory.h"
#include "support/text.h"

namespace outcore::sources {
namespace {

using Format = ScipyMatrix::Format;

/// Reads a member from its start, as inflating it and checking its CRC both need.
class MemberFeed final : public Feed {
 public:
  MemberFeed(const File& file, std::string name, const ZipMember& member, const RawArray& npy,
             std::uint64_t first, std::span<std::byte> memory)
      : name_(std::move(name)),
        type_(npy.type),
        expected_crc_(member.crc),
        spare_(carve(memory, ArrayStream::least_bytes / 2)),
        bytes_(file, member.begin, member.end, member.packing, carve(memory, memory.size())) {
    for (std::uint64_t left = npy.data_offset + first * type_.bytes; left > 0;)
      left -= all_bytes(left).size();
  }

  std::span<const std::byte> next(std::uint64_t /*first*/, std::uint64_t most) override {
    const std::span<std::byte> bytes = all_bytes(most * type_.bytes);
    if (type_.swapped) swap_bytes(type_, bytes);
    return bytes;
  }

  void finish() override {
    while (!some_bytes(spare_.size()).empty()) {
    }
    if (crc_ != expected_crc_) refuse(name_, "it is damaged: its checksum is wrong");
  }

 private:
  std::span<std::byte> some_bytes(std::size_t most) {
    const std::span<std::byte> bytes = bytes_.borrow(spare_.first(most));
    if (!bytes.empty())
      crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    if (bytes_.fault() == ByteStream::Fault::damaged)
      refuse(name_, "the compressed data is damaged");
    return bytes;
  }

  /// As many of `wanted` as the spare buffer holds.
  std::span<std::byte> all_bytes(std::size_t wanted) {
    wanted = std::min(wanted, spare_.size());
    const std::span<std::byte> bytes = some_bytes(wanted);
    if (bytes.size() < wanted) refuse(name_, "truncated: its data ends too early");
    return bytes;
  }

  std::string name_;
  ElementType type_;
  std::uint32_t expected_crc_;
  std::span<std::byte> spare_;
  ByteStream bytes_;
  std::uint64_t crc_ = 0;
};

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
    StoredArray array{ArrayInfo{name, npy.shape, scalar_of(npy.type), {}, npy.fortran_order}};
    array.file_bytes = member.end - member.begin;
    array.origin.resize(npy.shape.size());
    array.feed = [=, file = file_](std::uint64_t first, std::span<std::byte> memory) {
      return std::make_unique<MemberFeed>(*file, name, member, npy, first, memory);
    };
    return array;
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

}  // namespace

ScipyMatrix sparse_matrix_in(const std::shared_ptr<File>& file) {
  const Archive archive(file);
  const Format format = archive.format();
  const StoredArray shape = archive.array("shape");
  const bool is_vector = shape.elements() == 1;
  const auto open = [&](ScipyMatrix::Member member) {
    const bool is_coo = format == Format::coo;
    if (member == ScipyMatrix::Member::data) return archive.array("data");
    if (member == ScipyMatrix::Member::major) return archive.array(is_coo ? "row" : "indptr");
    if (!is_coo) return archive.array(format == Format::dia ? "offsets" : "indices");
    if (!is_vector || !archive.has("coords")) return archive.array("col");
    // The places of a vector are the one row of this array.
    StoredArray places = archive.array("coords");
    if (places.shape.size() == 2 && places.shape[0] == 1) places.shape = {places.shape[1]};
    return places;
  };
  ScipyMatrix matrix(file->name(), format, read_shape(shape, is_vector ? 1 : 2), open);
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
