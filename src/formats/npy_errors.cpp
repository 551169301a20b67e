#include "formats/npy_errors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace outcore {

void refuse_npy_element(const std::string& name, const NpyArray& array, std::uint64_t n,
                        const std::string& cause) {
  std::vector<std::uint64_t> place(array.shape.size());
  for (std::size_t i = 0; i < place.size(); ++i) {
    const std::size_t axis = array.fortran_order ? i : place.size() - 1 - i;
    place[axis] = n % array.shape[axis];
    n /= array.shape[axis];
  }
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: element [{}] {}", name, fmt::join(place, ", "), cause));
}

void refuse_npy_value(const std::string& name, const NpyArray& array, std::uint64_t n,
                      std::complex<double> value, bool length) {
  const bool finite = std::isfinite(value.real()) && std::isfinite(value.imag());
  const char* what = finite ? "too large for single precision"
                     : std::isnan(value.real()) || std::isnan(value.imag()) ? "NaN"
                     : length                                               ? "minus infinity"
                                                                            : "infinite";
  refuse_npy_element(name, array, n,
                     fmt::format("is {} (counting from 0); {}", what, rule_for_values(length)));
}

}  // namespace outcore
