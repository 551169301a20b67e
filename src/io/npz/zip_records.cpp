#include "io/npz/zip_records.h"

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

std::string record_of(const ZipEntry& member, bool in_directory) {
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

}  // namespace

std::string format_zip_header(const ZipEntry& member) { return record_of(member, false); }

std::string format_zip_directory(const std::vector<ZipEntry>& members, std::uint64_t offset) {
  std::string text;
  for (const ZipEntry& member : members) text += record_of(member, true);
  const std::uint64_t bytes = text.size();
  const std::uint64_t count = members.size();
  const std::string totals = fields(2, {zip64_version, zip64_version}) + fields(4, {0, 0}) +
                             fields(8, {count, count, bytes, offset});
  text += "PK\6\6" + fields(8, {totals.size()}) + totals;
  text += "PK\6\7" + fields(4, {0}) + fields(8, {offset + bytes}) + fields(4, {1});
  return text + "PK\5\6" + fields(2, {0, 0, count, count}) + fields(4, {bytes, elsewhere}) +
         fields(2, {0});
}

}  // namespace outcore
