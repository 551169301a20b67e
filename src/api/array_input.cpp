/// `ArrayFile`.

#include <optional>

#include "api/engine.h"
#include "formats/array_lines.h"
#include "formats/decode.h"
#include "formats/npy_errors.h"
#include "outcore/array_file.h"
#include "toolkit/scalars.h"

namespace outcore {

struct ArrayFile::State {
  std::filesystem::path path;
  std::shared_ptr<const File> file;
  NpyArray array;
  std::uint64_t file_bytes;
  bool as_complex;

  ArrayLines lines_of(const ArrayPart& part) const {
    const Index longest = (staging_bytes - 2 * static_cast<Index>(page_bytes)) / array.type.bytes;
    return {array.shape, array.fortran_order, part, longest};
  }

  std::uint64_t offset_of(Index element) const {
    return array.data_offset + static_cast<std::uint64_t>(element * array.type.bytes);
  }

  /// Calls `visit(offset, bytes, first line, end line)` for each aligned read.
  template <class Visit>
  void for_each_read(const ArrayLines& lines, const Visit& visit) const {
    // Reading through a gap this long costs less than another request.
    constexpr std::uint64_t longest_gap = 32 * kib;
    for (Index first = 0, next = 0; first < lines.count(); first = next) {
      const std::uint64_t begin = round_down(offset_of(lines[first].in_file), page_bytes);
      std::uint64_t end = begin;
      for (; next < lines.count(); ++next) {
        const ArrayLines::Line line = lines[next];
        const std::uint64_t after = round_up(offset_of(line.in_file + line.count), page_bytes);
        if (after - begin > staging_bytes || offset_of(line.in_file) > end + longest_gap) break;
        end = after;
      }
      visit(begin, end - begin, first, next);
    }
  }

  [[noreturn]] void refuse_value(const std::byte* values, Index element, Scalar scalar) const {
    std::complex<double> value;
    auto* slot = reinterpret_cast<std::byte*>(&value);
    for (; decoder_for(array.type, scalar)(values, 1, slot, 1); ++element)
      values += array.type.bytes;
    decoder_for(array.type, Scalar::complex128)(values, 1, slot, 1);
    refuse_npy_value(file->name(), array, element, value, false);
  }
};

ArrayFile::ArrayFile(Runtime& runtime, const std::filesystem::path& path, bool as_complex) {
  const std::shared_ptr<File> file = detail::Engine::of(runtime)->open_input(path);
  const auto refuse = [&](const char* cause) {
    throw Error(ErrorKind::bad_input, file->name() + ": " + cause);
  };
  if (!starts_as_npy(*file)) refuse("it is not a .npy file; write one with numpy.save");
  const NpyArray array = read_npy_array(*file);
  if (array.type.kind == ElementType::Kind::complex && !as_complex)
    refuse("it is complex, but must be real");
  file->drop_pages(0, 0);
  file->go_direct();
  state_ = std::make_shared<const State>(State{path, file, array, file->size(), as_complex});
}

const std::filesystem::path& ArrayFile::path() const { return state_->path; }

const std::vector<Index>& ArrayFile::shape() const { return state_->array.shape; }

FileCost ArrayFile::cost(const ArrayPart& part) const {
  FileCost cost;
  state_->for_each_read(state_->lines_of(part),
                        [&](std::uint64_t offset, std::uint64_t bytes, Index, Index) {
                          cost.bytes += std::min(bytes, state_->file_bytes - offset);
                          ++cost.requests;
                        });
  return cost;
}

void ArrayFile::read(const ArrayPart& part, Precision precision, void* to,
                     std::span<std::byte> staging) const {
  const State& state = *state_;
  std::optional<Arena> own;
  if (std::ssize(staging) < staging_bytes)
    staging = {own.emplace(staging_bytes).data(), staging_bytes};
  const ElementType type = state.array.type;
  const Scalar scalar = scalar_of(precision, state.as_complex);
  const Decoder decode = decoder_for(type, scalar);
  const ArrayLines lines = state.lines_of(part);
  state.for_each_read(lines, [&](std::uint64_t offset, std::uint64_t bytes, Index n, Index end) {
    if (state.file->read(offset, staging.first(bytes)) <
        std::min(bytes, state.file_bytes - offset)) {
      throw Error(ErrorKind::bad_input, state.file->name() + ": it was truncated during the run");
    }
    for (; n < end; ++n) {
      const ArrayLines::Line line = lines[n];
      const auto values = staging.subspan(state.offset_of(line.in_file) - offset,
                                          static_cast<std::size_t>(line.count * type.bytes));
      if (type.swapped) swap_bytes(type, values);
      std::byte* start = static_cast<std::byte*>(to) + line.in_memory * bytes_of(scalar);
      if (!decode(values.data(), line.count, start, lines.stride())) {
        state.refuse_value(values.data(), line.in_file, scalar);
      }
    }
  });
}

}  // namespace outcore
