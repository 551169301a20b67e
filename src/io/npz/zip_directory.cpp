#include "io/npz/zip_directory.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/entries/sources.h"
#include "support/text.h"

namespace outcore::sources {
namespace {

constexpr std::string_view member_magic = "PK\3\4";
constexpr std::string_view end_magic = "PK\5\6";
/// In a field of 32 bits, this says that the value is among the ZIP64 fields.
constexpr std::uint64_t see_zip64 = 0xffffffff;

[[noreturn]] void refuse_directory(const File& file) {
  refuse(file.name(), "the .npz file is truncated or damaged: its ZIP directory cannot be read");
}

std::string bytes_at(const File& file, std::uint64_t offset, std::uint64_t count,
                     std::string_view magic = {}) {
  if (offset > file.size() || count > file.size() - offset) refuse_directory(file);
  std::string bytes(count, '\0');
  file.read(offset, std::as_writable_bytes(std::span(bytes)));
  if (!bytes.starts_with(magic)) refuse_directory(file);
  return bytes;
}

std::uint64_t number(std::string_view record, std::size_t offset, std::size_t bytes) {
  std::uint64_t value = 0;
  while (bytes-- > 0) value = value << 8U | static_cast<unsigned char>(record[offset + bytes]);
  return value;
}

struct Directory {
  std::uint64_t offset;
  std::uint64_t members;
};

Directory find_directory(const File& file) {
  constexpr std::uint64_t end_bytes = 22;
  constexpr std::uint64_t locator_bytes = 20;
  constexpr std::uint64_t longest_comment = 65535;
  const std::uint64_t length = std::min(file.size(), locator_bytes + end_bytes + longest_comment);
  if (length < end_bytes) refuse_directory(file);
  const std::string tail = bytes_at(file, file.size() - length, length);
  const std::size_t end = tail.rfind(end_magic, length - end_bytes);
  if (end == std::string::npos) refuse_directory(file);
  if (end < locator_bytes || tail.compare(end - locator_bytes, 4, "PK\6\7") != 0) {
    return {number(tail, end + 16, 4), number(tail, end + 10, 2)};
  }
  const std::string record = bytes_at(file, number(tail, end - locator_bytes + 8, 8), 56, "PK\6\6");
  return {number(record, 48, 8), number(record, 32, 8)};
}

std::string_view zip64_fields(std::string_view extra) {
  while (extra.size() >= 4) {
    const std::string_view fields = extra.substr(4, number(extra, 2, 2));
    if (number(extra, 0, 2) == 1) return fields;
    extra.remove_prefix(4 + fields.size());
  }
  return {};
}

ZipMember read_member(const File& file, const std::string& name, std::string_view record,
                      std::string_view extra) {
  std::string_view wide = zip64_fields(extra);
  const auto field = [&](std::size_t offset) {
    if (number(record, offset, 4) != see_zip64) return number(record, offset, 4);
    if (wide.size() < 8) refuse_directory(file);
    return number(std::exchange(wide, wide.substr(8)), 0, 8);
  };
  const std::uint64_t bytes = field(24);
  const std::uint64_t packed = field(20);
  const std::uint64_t header = field(42);

  constexpr std::uint64_t deflated = 8;
  const std::uint64_t method = number(record, 10, 2);
  if ((number(record, 8, 2) & 1) != 0 || (method != 0 && method != deflated)) {
    refuse(file.name(), fmt::format("its member {} is encrypted, or compressed otherwise than "
                                    "NumPy does it; extract this zip archive with unzip",
                                    quote(name)));
  }
  constexpr std::uint64_t local_bytes = 30;
  constexpr std::uint64_t best_ratio = 1032;
  const std::string local = bytes_at(file, header, local_bytes, member_magic);
  const std::uint64_t begin = header + local_bytes + number(local, 26, 2) + number(local, 28, 2);
  if (begin > file.size() || packed > file.size() - begin ||
      bytes > packed * (method == deflated ? best_ratio : 1)) {
    refuse_directory(file);
  }
  return {begin, begin + packed, bytes, method == deflated ? Packing::deflate : Packing::none,
          static_cast<std::uint32_t>(number(record, 16, 4))};
}

}  // namespace

bool starts_as_zip(const File& file) {
  if (file.size() < member_magic.size()) return false;
  const std::string start = bytes_at(file, 0, member_magic.size());
  return start == member_magic || start == end_magic;
}

std::map<std::string, ZipMember> read_zip_directory(const File& file) {
  constexpr std::uint64_t most_members = 32;
  constexpr std::uint64_t record_bytes = 46;
  auto [offset, count] = find_directory(file);
  std::map<std::string, ZipMember> members;
  for (std::uint64_t n = 0; n < std::min(count, most_members); ++n) {
    const std::string record = bytes_at(file, offset, record_bytes, "PK\1\2");
    const std::string name = bytes_at(file, offset + record_bytes, number(record, 28, 2));
    offset += record_bytes + name.size();
    const std::string extra = bytes_at(file, offset, number(record, 30, 2));
    offset += extra.size() + number(record, 32, 2);
    members[name] = read_member(file, name, record, extra);
  }
  return members;
}

}  // namespace outcore::sources
