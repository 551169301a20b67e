#include "io/npz/numpy_writer.h"

#include <fmt/core.h>
#include <zlib.h>

#include "io/npy/header.h"

namespace outcore {

NumpyWriter::NumpyWriter(const std::vector<NumpyMember>& arrays, bool archive) : archive_(archive) {
  for (const NumpyMember& array : arrays) {
    ZipEntry& member = members_.emplace_back();
    member.name = array.name + ".npy";
    headers_.push_back(format_npy_header(array.kind, array.bytes, array.shape));
    std::uint64_t bytes = array.bytes;
    for (const Index size : array.shape) bytes *= size;
    member.record = end_;
    member.begin = end_ + (archive ? format_zip_header(member).size() : 0);
    member.end = end_ = member.begin + headers_.back().size() + bytes;
  }
}

std::uint64_t NumpyWriter::file_bytes() const {
  return end_ + (archive_ ? format_zip_directory(members_, end_).size() : 0);
}

void NumpyWriter::start(const File& file, std::size_t buffer_bytes) {
  file.allocate(file_bytes());
  file_ = &file;
  appenders_.clear();
  for (std::size_t n = 0; n < members_.size(); ++n) {
    appenders_.emplace_back(file, members_[n].begin, buffer_bytes);
    members_[n].crc = 0;
    append(n, std::as_bytes(std::span(headers_[n])));
  }
}

void NumpyWriter::append(std::size_t array, std::span<const std::byte> bytes) {
  ZipEntry& member = members_.at(array);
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
    appenders_[n].finish();
    write(members_[n].record, format_zip_header(members_[n]));
  }
  write(end_, format_zip_directory(members_, end_));
}

}  // namespace outcore
