#include "io/raw/raw_writer.h"

#include "io/copy.h"
#include "io/loops.h"
#include "support/parts.h"
#include "support/units.h"

namespace outcore {
namespace {

/// At most this much waits in the page cache for each writer.
constexpr std::uint64_t unsettled_bytes = 2 * mib;

bool is_at_origin(const ArrayPart& part) {
  return std::ranges::all_of(part.begin, [](Index at) { return at == 0; });
}

/// The loops from a part in memory to the file. Each turn of all but the first is one line there.
std::vector<Loop> lines_of(const ArrayInfo& info, const ArrayPart& part) {
  require_inside(part, info.shape);
  const auto bytes = static_cast<Index>(bytes_of(info.scalar));
  const Loop element{1, bytes, bytes};
  std::vector<Loop> loops =
      loops_over(part.size, strides_of(part.size, bytes), strides_of(info.shape, bytes), element);
  if (loops.front().to != bytes) loops.insert(loops.begin(), element);
  return loops;
}

}  // namespace

ArrayInfo as_raw_output(ArrayInfo info) {
  info.chunk = {};
  info.most_workspace = product_of(info.shape) * bytes_of(info.scalar);
  return info;
}

RawWriter::RawWriter(ArrayInfo info, RawFrame frame)
    : info_(std::move(info)),
      frame_(std::move(frame)),
      runs_(std::max<Index>(frame_.runs, 1)),
      prefix_bytes_(frame_.runs > 0 ? sizeof(std::uint64_t) : 0),
      run_bytes_(product_of(info_.shape) / runs_ * bytes_of(info_.scalar)) {}

FileCost RawWriter::cost(const ArrayPart& part) const {
  const Index elements = product_of(part.size);
  const Index line = std::max<Index>(lines_of(info_, part).front().count, 1);
  const std::uint64_t frame_bytes = is_at_origin(part) ? file_bytes() - runs_ * run_bytes_ : 0;
  return {elements * bytes_of(info_.scalar) + frame_bytes,
          static_cast<std::uint64_t>(elements / line)};
}

void RawWriter::write_frame(const File& file) const {
  file.write(0, std::as_bytes(std::span(frame_.header)));
  for (Index run = 0; run < frame_.runs; ++run)
    file.write(start_of(run), std::as_bytes(std::span(&run_bytes_, 1)));
  file.write(start_of(runs_), std::as_bytes(std::span(frame_.footer)));
}

void RawWriter::write(const File& file, const ArrayPart& part, std::span<const Piece> pieces,
                      std::span<std::byte> workspace) const {
  if (product_of(part.size) == 0) return;
  if (is_at_origin(part)) write_frame(file);
  if (workspace.empty()) return write_lines(file, part, pieces.front().data);
  const auto most = static_cast<Index>(workspace.size() / bytes_of(info_.scalar));
  for_each_part(part, leading_size(part.size, most), [&](const ArrayPart& each) {
    const Target gathered(each, workspace.data(), info_.scalar);
    for (const Piece& piece : pieces) copy_overlap(info_, piece, gathered);
    write_lines(file, each, workspace.data());
  });
}

void RawWriter::write_lines(const File& file, const ArrayPart& part, const std::byte* from) const {
  const std::vector<Loop> loops = lines_of(info_, part);
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::uint64_t pending = 0;
  const auto write_line = [&](Index in_memory, std::uint64_t in_array) {
    for (std::uint64_t left = loops.front().count * loops.front().to; left > 0;) {
      const std::uint64_t within = in_array % run_bytes_;
      const std::uint64_t bytes = std::min({left, run_bytes_ - within, unsettled_bytes});
      const std::uint64_t offset =
          start_of(static_cast<Index>(in_array / run_bytes_)) + prefix_bytes_ + within;
      file.write(offset, {from + in_memory, bytes});
      if (pending == 0) first = offset;
      end = offset + bytes;
      pending += bytes + page_bytes;
      in_memory += static_cast<Index>(bytes);
      in_array += bytes;
      left -= bytes;
      if (pending <= unsettled_bytes) continue;
      file.settle(first, end - first);
      pending = 0;
    }
  };
  for_each_turn(std::span(loops).subspan(1), 0,
                offset_of(part.begin, strides_of(info_.shape, bytes_of(info_.scalar))), write_line);
  if (pending > 0) file.settle(first, end - first);
}

}  // namespace outcore
