/// The records are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.3.

#include "formats/sparse/numpy_writer.h"

#include <fmt/core.h>
#include <zlib.h>

#include "formats/npy_header.h"

namespace outcore {
namespace {

constexpr std::uint64_t zip64_version = 45;
/// In a field of 32 bits: the value is in a ZIP64 record.
constexpr std::uint64_t elsewhere = 0xffffffff;

/// Little-endian numbers of `bytes` each.
std::string fields(int bytes, std::initializer_list<std::uint64_t> values) {
  std::string text;
  for (const std::uint64_t value : values) {
    for (int n = 0; n < bytes; ++n) text += static_cast<char>(value >> (8 * n));
  }
  return text;
}

}  // namespace

NumpyWriter::NumpyWriter(const std::vector<NumpyOutput::Array>& arrays, bool archive)
    : archive_(archive) {
  for (const NumpyOutput::Array& array : arrays) {
    Member& member = members_.emplace_back();
    member.name = array.name + ".npy";
    member.header = format_npy_header(fmt::format("{}{}", array.kind, array.bytes), array.shape);
    std::uint64_t bytes = array.bytes;
    for (const Index size : array.shape) bytes *= size;
    member.record = end_;
    member.begin = end_ + (archive ? record_of(member, false).size() : 0);
    member.end = end_ = member.begin + member.header.size() + bytes;
  }
}

std::uint64_t NumpyWriter::file_bytes() const { return end_ + (archive_ ? directory().size() : 0); }

void NumpyWriter::start(const File& file) {
  file.allocate(file_bytes());
  file_ = &file;
  appenders_.clear();
  for (std::size_t n = 0; n < members_.size(); ++n) {
    appenders_.emplace_back(file, members_[n].begin, 0);
    members_[n].crc = 0;
    append(n, std::as_bytes(std::span(members_[n].header)));
  }
}

void NumpyWriter::append(std::size_t array, std::span<const std::byte> bytes) {
  Member& member = members_.at(array);
  if (archive_ && !bytes.empty()) {
    member.crc = crc32_z(member.crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  appenders_[array].append(bytes);
}

void NumpyWriter::finish() {
  const auto write = [&](std::uint64_t offset, const std::string& text) {
    if (archive_) file_->write(offset, std::as_bytes(std::span(text)));
  };
  for (std::size_t n = 0; n < members_.size(); ++n) {
    if (appenders_[n].end() != members_[n].end) {
      throw Error(ErrorKind::bad_input,
                  fmt::format("{}: what was written does not fit the shape of {}", file_->name(),
                              members_[n].name));
    }
    write(members_[n].record, record_of(members_[n], false));
  }
  write(end_, directory());
}

std::string NumpyWriter::record_of(const Member& member, bool in_directory) {
  // No flags, no compression, and midnight on 1 January 1980, so that the bytes never vary.
  const std::string description =
      fields(2, {zip64_version, 0, 0, 0, 0x21}) + fields(4, {member.crc, elsewhere, elsewhere});
  const std::uint64_t size = member.end - member.begin;
  const std::string wide =
      in_directory ? fields(8, {size, size, member.record}) : fields(8, {size, size});
  const std::string extra = fields(2, {1, wide.size()}) + wide;
  const std::string common = description + fields(2, {member.name.size(), extra.size()});
  if (!in_directory) return "PK\3\4" + common + member.name + extra;
  return "PK\1\2" + fields(2, {zip64_version}) + common + fields(2, {0, 0, 0}) +
         fields(4, {0, elsewhere}) + member.name + extra;
}

std::string NumpyWriter::directory() const {
  std::string text;
  for (const Member& member : members_) text += record_of(member, true);
  const std::uint64_t bytes = text.size();
  const std::uint64_t count = members_.size();
  const std::string totals = fields(2, {zip64_version, zip64_version}) + fields(4, {0, 0}) +
                             fields(8, {count, count, bytes, end_});
  text += "PK\6\6" + fields(8, {totals.size()}) + totals;
  text += "PK\6\7" + fields(4, {0}) + fields(8, {end_ + bytes}) + fields(4, {1});
  return text + "PK\5\6" + fields(2, {0, 0, count, count}) + fields(4, {bytes, elsewhere}) +
         fields(2, {0});
}

}  // namespace outcore
