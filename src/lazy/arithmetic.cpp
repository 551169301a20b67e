/// Builds the expressions that compute: functions, casts, reductions and operations.
#include <fmt/core.h>

#include <algorithm>

#include "lazy/kernels/kinds.h"
#include "lazy/small.h"
#include "support/parts.h"
#include "support/scalars.h"

namespace outcore::lazy {
namespace {

Expression labels_for(const Expression& x, const Expression& labels) {
  if (is_inexact(labels.scalar()))
    refuse(fmt::format("labels are integers, and not {}", name_of(labels.scalar())));
  return broadcast_to(cast(labels, Scalar::int64), x.shape());
}

}  // namespace

Expression arange(Index count) {
  return computed_if_small(make_node(Scalar::int64, {count}, {Counting{}}));
}

Expression cast(const Expression& x, Scalar scalar) {
  if (x.scalar() == scalar) return x;
  return computed_if_small(make_node(scalar, x.shape(), {Mapping{}, {x}}));
}

Expression number_beside(const Expression& x, double number) {
  return cast(constant(number), is_inexact(x.scalar()) ? x.scalar() : Scalar::float64);
}

Expression map(Function function, const std::vector<Expression>& operands) {
  std::vector<Scalar> scalars;
  std::vector<Shape> shapes;
  for (const Expression& x : operands) {
    scalars.push_back(x.scalar());
    shapes.push_back(x.shape());
  }
  const Signature signature = signature_of(function, scalars);
  const Shape shape = broadcast_shapes(shapes);
  Definition definition{Mapping{function}};
  for (std::size_t n = 0; n < operands.size(); ++n)
    definition.operands.push_back(broadcast_to(cast(operands[n], signature.operands[n]), shape));
  return computed_if_small(make_node(signature.result, shape, std::move(definition)));
}

Expression reduce(Reduction reduction, const Expression& x, const std::vector<std::size_t>& axes,
                  const ReduceOptions& options) {
  Reducer reducer{reduction, x.scalar(), 0, options.skips_nan, options.correction};
  reducer.length = 1;
  for (const std::size_t axis : axes) {
    require_axis(x, axis);
    if (reducer.runs_along(axis)) refuse(fmt::format("axis {} is repeated", axis));
    reducer.axes |= std::uint64_t{1} << axis;
    reducer.length *= x.shape()[axis];
    const bool needs_an_element = reduction == Reduction::min || reduction == Reduction::max ||
                                  reduction == Reduction::argmin || reduction == Reduction::argmax;
    if (x.shape()[axis] == 0 && needs_an_element)
      refuse(fmt::format("axis {} is empty, so it has no least or greatest element", axis));
  }
  Shape shape;
  std::vector<Expression> operands{x};
  if (options.labels) {
    shape.push_back(reducer.groups = options.groups);
    operands.push_back(labels_for(x, *options.labels));
  }
  for (std::size_t axis = 0; axis < x.axes(); ++axis) {
    if (!reducer.runs_along(axis)) shape.push_back(x.shape()[axis]);
  }
  if (x.size() == 0) return broadcast_to(reduction_of_nothing(reducer), shape);
  return computed_if_small(
      make_node(reducer.result_scalar(), shape, {Reducing{reducer}, std::move(operands)}));
}

std::vector<Expression> apply(const std::shared_ptr<const Operation>& operation,
                              const std::vector<Expression>& operands,
                              const std::vector<ArrayType>& results) {
  std::vector<Expression> made;
  for (const ArrayType& type : results)
    made.push_back(
        make_node(type.scalar, type.shape, {Applying{operation, made.size()}, operands}));
  if (std::ranges::all_of(made, [](const Expression& x) { return x.size() == 0; })) return made;
  std::vector<Expression> known = apply_if_small(*operation, operands, results);
  return known.empty() ? made : known;
}

}  // namespace outcore::lazy
