#include "io/npy/fingerprint.h"

#include <fmt/ranges.h>

#include <bit>
#include <cstring>

#include "backends/disk/checksum.h"
#include "io/copy.h"
#include "io/element_type.h"
#include "io/loops.h"
#include "support/parts.h"
#include "support/serialize.h"

namespace outcore {
namespace {

/// Byte for byte as `numpy.save` writes it, with room for the slowest axis to grow to 21 digits.
std::string header_of_numpy(const ArrayInfo& info) {
  const ElementType type = element_type_of(info.scalar);
  const char order = type.bytes == 1 ? '|' : std::endian::native == std::endian::little ? '<' : '>';
  std::string text =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': ({}{}), }}", order,
                  info.scalar == Scalar::bfloat16 ? 'V' : static_cast<char>(type.kind), type.bytes,
                  info.fortran_order ? "True" : "False", fmt::join(info.shape, ", "),
                  info.shape.size() == 1 ? "," : "");
  if (!info.shape.empty()) {
    const Index slowest = info.fortran_order ? info.shape.back() : info.shape.front();
    text.append(21 - std::to_string(slowest).size(), ' ');
  }
  text.append(64 - (text.size() + 11) % 64, ' ') += '\n';
  return fmt::format("\x93NUMPY\1{}{}{}{}", '\0', static_cast<char>(text.size()),
                     static_cast<char>(text.size() >> 8U), text);
}

/// The largest parts of `size` that have at most so many elements, and are one run in that order.
std::vector<Index> run_within(std::vector<Index> size, Index elements, bool fortran_order) {
  if (fortran_order) std::ranges::reverse(size);
  size = leading_size(std::move(size), elements);
  if (fortran_order) std::ranges::reverse(size);
  return size;
}

}  // namespace

std::uint64_t npy_file_bytes(const ArrayInfo& info) {
  return header_of_numpy(info).size() + product_of(info.shape) * bytes_of(info.scalar);
}

std::uint64_t checksum_as_npy(const ArraySource& source, std::span<std::byte> workspace,
                              const std::function<void()>& poll) {
  const ArrayInfo& info = source.info();
  const std::uint64_t element = bytes_of(info.scalar);
  const std::string header = header_of_numpy(info);
  // A run may end beyond the unit that is being filled.
  constexpr std::uint64_t run_bytes = checksum_unit / 4;
  std::vector<std::byte> buffer(std::min(checksum_unit, npy_file_bytes(info)) + run_bytes);
  std::memcpy(buffer.data(), header.data(), header.size());
  std::uint64_t held = header.size();
  std::uint64_t done = 0;
  std::uint64_t sum = 0;
  const auto add_run = [&](const ArrayPart& run) {
    poll();
    Target target(run, &buffer[held], info.scalar);
    target.strides = strides_of(run.size, element, info.fortran_order);
    source.read(run, workspace, [&](const Piece& piece) { copy_overlap(info, piece, target); });
    held += product_of(run.size) * element;
    if (held < checksum_unit) return;
    sum += checksum(std::span(buffer).first(checksum_unit), done);
    done += checksum_unit;
    held -= checksum_unit;
    std::memcpy(buffer.data(), buffer.data() + checksum_unit, held);
  };
  for_each_part(whole_of(info.shape),
                run_within(info.shape, static_cast<Index>(run_bytes / element), info.fortran_order),
                add_run, info.fortran_order);
  return sum + checksum(std::span(buffer).first(held), done);
}

std::uint64_t checksum_by_chunks(const ArraySource& source, std::span<std::byte> workspace,
                                 const std::function<void()>& poll) {
  const ArrayInfo& info = source.info();
  const std::uint64_t element = bytes_of(info.scalar);
  const std::vector<Index> places = strides_of(info.shape, 2);
  std::uint64_t sum = checksum(std::as_bytes(std::span<const char>(header_of_numpy(info))));
  // Each element is mixed with its place, so the sum is the same for any pieces in any order.
  const auto add_element = [&](const std::byte* data, Index place) {
    for (std::uint64_t at = 0; at < element; at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, data + at, std::min<std::uint64_t>(element, 8));
      sum += mix(place + at / 8, word);
    }
  };
  for_each_part(whole_of(info.shape), info.chunk, [&](const ArrayPart& chunk) {
    poll();
    source.read(chunk, workspace, [&](const Piece& piece) {
      const ArrayPart both = overlap_of(chunk, piece.part);
      if (product_of(both.size) == 0) return;
      for_each_turn(loops_over(both.size, piece.strides, places, {1, 0, 0}),
                    offset_of(both.begin, piece.strides, piece.part.begin),
                    offset_of(both.begin, places),
                    [&](Index from, Index place) { add_element(piece.data + from, place); });
    });
  });
  return sum;
}

}  // namespace outcore
