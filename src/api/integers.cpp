#include "toolkit/integers.h"

#include <cmath>

#include "api/input.h"
#include "toolkit/internals.h"

namespace outcore {

double bound_of_integers(const MatrixFile& file) {
  const detail::Input& input = *detail::Internals::of(file);
  const auto* market = std::get_if<MarketHeader>(&input.header);
  const bool is_pattern = market != nullptr && market->field == MarketHeader::Field::pattern;
  const bool is_boolean = input.type.kind == ElementType::Kind::boolean;
  if (!is_pattern && !is_boolean && !input.type.is_integer()) return 0;
  if (file.is_sparse()) return HUGE_VAL;
  return is_boolean ? 1 : std::ldexp(1.0, 8 * input.type.bytes);
}

void save_integers(Graph& graph, const Matrix<std::int64_t>& matrix,
                   const std::filesystem::path& path, int dimensions) {
  detail::Internals::save_integers(graph, matrix, path, dimensions);
}

}  // namespace outcore
