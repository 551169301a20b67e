/// Arithmetic on the parts of arrays.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "outcore/cuts.h"
#include "outcore/error.h"

namespace outcore {

inline Index product_of(std::span<const Index> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies<>());
}

inline ArrayPart whole_of(const std::vector<Index>& shape) {
  return {std::vector<Index>(shape.size()), shape};
}

inline void require_inside(const ArrayPart& part, const std::vector<Index>& shape) {
  bool inside = part.begin.size() == shape.size() && part.size.size() == shape.size();
  for (std::size_t a = 0; inside && a < shape.size(); ++a)
    inside = std::min(part.begin[a], part.size[a]) >= 0 && part.size[a] <= shape[a] - part.begin[a];
  if (!inside) throw Error(ErrorKind::bad_input, "a part does not lie inside its array");
}

/// The elements that both have. Where there are none, a size is 0.
inline ArrayPart overlap_of(ArrayPart part, const ArrayPart& other) {
  for (std::size_t a = 0; a < part.size.size(); ++a) {
    const Index end = std::min(part.begin[a] + part.size[a], other.begin[a] + other.size[a]);
    part.begin[a] = std::max(part.begin[a], other.begin[a]);
    part.size[a] = std::max<Index>(end - part.begin[a], 0);
  }
  return part;
}

/// The bytes from one element to the next along each axis, where all lie together.
inline std::vector<Index> strides_of(const std::vector<Index>& size, std::uint64_t element_bytes,
                                     bool fortran_order = false) {
  std::vector<Index> strides(size.size());
  auto stride = static_cast<Index>(element_bytes);
  for (std::size_t n = 0; n < size.size(); ++n) {
    const std::size_t axis = fortran_order ? n : size.size() - 1 - n;
    strides[axis] = stride;
    stride *= size[axis];
  }
  return strides;
}

/// The size of the longest run of `size`'s elements, in C order, that is a part and has at most
/// `most` of them. It has at least one.
inline std::vector<Index> leading_size(std::vector<Index> size, Index most) {
  for (std::size_t axis = size.size(); axis-- > 0; most /= size[axis])
    size[axis] = std::max<Index>(std::min(size[axis], most), 1);
  return size;
}

/// Cuts `part` into smaller ones of at most `size`, and visits them in C or Fortran order.
template <class Visit>
void for_each_part(const ArrayPart& part, const std::vector<Index>& size, const Visit& visit,
                   bool fortran_order = false) {
  if (product_of(part.size) == 0) return;
  const std::size_t axes = size.size();
  ArrayPart each = part;
  std::size_t carried = 0;
  do {
    for (std::size_t a = 0; a < axes; ++a)
      each.size[a] = std::min(size[a], part.begin[a] + part.size[a] - each.begin[a]);
    visit(static_cast<const ArrayPart&>(each));
    for (carried = 0; carried < axes; ++carried) {
      const std::size_t a = fortran_order ? carried : axes - 1 - carried;
      each.begin[a] += each.size[a];
      if (each.begin[a] < part.begin[a] + part.size[a]) break;
      each.begin[a] = part.begin[a];
    }
  } while (carried < axes);
}

}  // namespace outcore
