/// The CPU's projectors work on a *patch* of a box at a time. It stays in the second cache for all
/// of a task's views. Its shadow in one view is copied to a window that fits the first, with zeros
/// where the detector ends.
#pragma once

#include "workloads/tomography/geometry.h"

namespace outcore::tomography {

/// The window is on the stack, well inside what the budget allows each worker for that.
constexpr Index window_floats = 32 * 1024;
constexpr Index most_slices = 64;
constexpr Index most_pillars = 64;
/// Rows are copied in runs of this length, which divides a band.
constexpr Index run_rows = 8;

/// Cuts a box into patches whose shadows fit a window in any view.
class Patches {
 public:
  explicit Patches(const Projection& projection) : box_(projection.box) {
    constexpr Index cached_voxels = 32 * 1024;
    slices_ = std::min(box_.z.size(), most_slices);
    ys_ = std::min(box_.y.size(), most_pillars);
    xs_ = std::clamp<Index>(cached_voxels / (slices_ * ys_), 1, most_pillars);
    while (most_pixels(projection) > window_floats) {
      if (xs_ * ys_ == 1) {
        slices_ = slice_unit;
        break;
      }
      Index& longer = xs_ > ys_ ? xs_ : ys_;
      longer = (longer + 1) / 2;
    }
  }

  Index size() const {
    return box_.x.count_pieces(xs_) * box_.y.count_pieces(ys_) * box_.z.count_pieces(slices_);
  }
  Box operator[](Index n) const {
    const Index along_z = box_.z.count_pieces(slices_);
    const Index along_y = box_.y.count_pieces(ys_);
    return {box_.z.piece(n % along_z, slices_), box_.y.piece(n / along_z % along_y, ys_),
            box_.x.piece(n / along_z / along_y, xs_)};
  }

 private:
  double most_pixels(const Projection& projection) const {
    const Geometry& geometry = projection.geometry;
    const double most = geometry.magnification(geometry.radius);
    const double diagonal = geometry.voxel * std::hypot(double(xs_ - 1), double(ys_ - 1));
    // How much the magnification differs between the patch's near and far ends.
    const double spread = most * most * geometry.closeness * diagonal;
    const double margins = 2 * reach_of(projection.weights, most * geometry.voxel) + 2;
    const double height = std::max(std::abs(geometry.height_of(box_.z.begin)),
                                   std::abs(geometry.height_of(box_.z.end)));
    const double farthest = geometry.place_of(double(geometry.side)) * std::sqrt(2.0);
    return (diagonal * most + farthest * spread + margins) *
           (double(slices_) * geometry.voxel * most + height * spread + margins + 2 * run_rows);
  }

  Box box_;
  Index slices_;
  Index ys_;
  Index xs_;
};

}  // namespace outcore::tomography
