#include "io/raw/raw_source.h"

#include "io/decode.h"
#include "io/loops.h"
#include "support/parts.h"
#include "support/units.h"

namespace outcore {
namespace {

class RawSource final : public ArraySource {
 public:
  RawSource(ArrayInfo about, std::shared_ptr<const File> file, const RawArray& array,
            std::uint64_t file_bytes)
      : ArraySource(std::move(about)),
        file_(std::move(file)),
        type_(array.type),
        data_offset_(static_cast<Index>(array.data_offset)),
        file_bytes_(file_bytes),
        in_file_(strides_of(array.shape, type_.bytes, array.fortran_order)) {}

  FileCost cost(const ArrayPart& part, std::uint64_t workspace_bytes) const override {
    FileCost cost;
    const Staging staging = staging_for(part, workspace_bytes);
    for_each_piece(part, staging, [&](const ArrayPart& piece) {
      for_each_read(piece, staging, [&](std::uint64_t offset, std::uint64_t bytes, Index /*at*/) {
        cost.bytes += std::min(round_up(offset + bytes, page_bytes), file_bytes_) -
                      round_down(offset, page_bytes);
        ++cost.requests;
      });
    });
    return cost;
  }

  void read(const ArrayPart& part, std::span<std::byte> workspace,
            const Take& take) const override {
    const Staging staging = staging_for(part, workspace.size());
    for_each_piece(part, staging, [&](const ArrayPart& piece) {
      for_each_read(piece, staging, [&](std::uint64_t offset, std::uint64_t bytes, Index at) {
        const std::uint64_t lead = offset % page_bytes;
        const auto pages = workspace.subspan(at - lead, round_up(lead + bytes, page_bytes));
        if (file_->read(offset - lead, pages) < lead + bytes)
          throw Error(ErrorKind::bad_input, info().name + ": it was truncated during the run");
        if (type_.swapped) swap_bytes(type_, pages.subspan(lead, bytes));
      });
      take({piece, workspace.data() + start_of(piece) % page, staging.strides});
    });
  }

 private:
  static constexpr auto page = static_cast<Index>(page_bytes);

  /// How a piece lies in the workspace. Each element has the place within its page that it has in
  /// the file.
  struct Staging {
    std::vector<Index> size;
    std::vector<Index> strides;
    /// So many of the file's fastest axes come in one read, as their gaps cost less than a request.
    std::size_t joined_axes = 0;
  };

  /// The file's `n`th fastest.
  std::size_t axis_at(std::size_t n) const {
    return info().fortran_order ? n : in_file_.size() - 1 - n;
  }
  Index start_of(const ArrayPart& piece) const {
    return data_offset_ + offset_of(piece.begin, in_file_);
  }

  Staging staging_for(const ArrayPart& part, std::uint64_t workspace_bytes) const {
    require_inside(part, info().shape);
    const Index usable = static_cast<Index>(round_down(workspace_bytes, page_bytes)) - 2 * page;
    Staging staging{std::vector<Index>(in_file_.size(), 1), in_file_};
    Index span = type_.bytes;
    for (std::size_t n = 0; n < in_file_.size(); ++n) {
      const std::size_t axis = axis_at(n);
      const bool is_near =
          part.size[axis] <= 1 || in_file_[axis] - span <= std::max(page, span / 4);
      if (staging.joined_axes == n && is_near) {
        ++staging.joined_axes;
      } else {
        staging.strides[axis] = (span + 2 * page - 1) / page * page + in_file_[axis] % page;
      }
      const Index stride = std::max<Index>(staging.strides[axis], 1);
      staging.size[axis] = std::clamp<Index>(part.size[axis], 1, (usable - span) / stride + 1);
      span += (staging.size[axis] - 1) * stride;
      if (staging.size[axis] < part.size[axis]) break;
    }
    return staging;
  }

  template <class Visit>
  void for_each_piece(const ArrayPart& part, const Staging& staging, const Visit& visit) const {
    for_each_part(part, staging.size, visit, info().fortran_order);
  }

  /// Calls `visit(offset in the file, bytes, offset in the workspace)`.
  template <class Visit>
  void for_each_read(const ArrayPart& piece, const Staging& staging, const Visit& visit) const {
    Index bytes = type_.bytes;
    std::vector<Loop> reads;
    for (std::size_t n = 0; n < in_file_.size(); ++n) {
      const std::size_t axis = axis_at(n);
      if (n < staging.joined_axes) {
        bytes += (piece.size[axis] - 1) * in_file_[axis];
      } else {
        reads.push_back({piece.size[axis], in_file_[axis], staging.strides[axis]});
      }
    }
    const Index start = start_of(piece);
    for_each_turn(reads, start, start % page,
                  [&](Index offset, Index at) { visit(offset, bytes, at); });
  }

  std::shared_ptr<const File> file_;
  ElementType type_;
  Index data_offset_;
  std::uint64_t file_bytes_;
  std::vector<Index> in_file_;  ///< The strides.
};

}  // namespace

std::shared_ptr<ArraySource> raw_source(std::string name, std::shared_ptr<const File> file,
                                        const RawArray& array) {
  const std::uint64_t end =
      array.data_offset + static_cast<std::uint64_t>(product_of(array.shape)) * array.type.bytes;
  ArrayInfo info{.name = std::move(name),
                 .shape = array.shape,
                 .scalar = scalar_of(array.type),
                 .fortran_order = array.fortran_order,
                 .least_workspace = 4 * page_bytes,
                 .most_workspace = round_up(end, page_bytes) + 4 * page_bytes};
  const std::uint64_t file_bytes = file ? file->size() : end;
  return std::make_shared<RawSource>(std::move(info), std::move(file), array, file_bytes);
}

}  // namespace outcore
