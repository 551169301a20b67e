/// What an `Expression` refers to.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "lazy/kernels/program.h"
#include "lazy/operation.h"
#include "outcore/lazy.h"

namespace outcore::lazy {

struct Opened {
  std::shared_ptr<const Origin> origin;
};
/// Each element is its own position.
struct Counting {};
/// Its operands all have its shape. With no function it is a cast.
struct Mapping {
  std::optional<Function> function;
};
struct Viewing {
  IndexMap indices;
};
/// Its second operand, if it has one, holds the labels.
struct Reducing {
  Reducer reducer;
};
struct Joining {
  std::size_t axis;
};
/// Its axis `a` stands for the operand's next `counts[a]` axes. No view can express that.
struct Merging {
  std::vector<std::size_t> counts;
};
struct Applying {
  std::shared_ptr<const Operation> operation;
  std::size_t result;
};

struct Definition {
  std::variant<Elements, Opened, Counting, Mapping, Viewing, Reducing, Joining, Merging, Applying>
      kind;
  std::vector<Expression> operands = {};

  /// It is null for another kind.
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
  /// Whether its elements can be computed one by one, inside the loop that uses them.
  bool is_fusable() const { return as<Mapping>() || as<Viewing>() || as<Counting>(); }
};

struct Node {
  Scalar scalar;
  Shape shape;
  Index depth = 0;
  Index passes = 0;
  /// A computation may replace it by the elements, so it is read through `definition_of`.
  mutable std::shared_ptr<const Definition> definition;
};

std::shared_ptr<const Definition> definition_of(const Expression& x);
/// Replaces the definition, which lets go of the operands.
void remember(const Expression& x, Elements elements);

/// An array with no elements gets no other definition than those, so no task ever meets one.
Expression make_node(Scalar scalar, Shape shape, Definition definition);

/// Throws unless an array may have that shape.
void require_shape(const Shape& shape);
void require_axis(const Expression& x, std::size_t axis);
[[noreturn]] void refuse(const std::string& message);
/// As NumPy prints it.
std::string format_shape(const Shape& shape);

inline Index bytes_in(const Expression& x) { return x.size() * element_bytes(x.scalar()); }

}  // namespace outcore::lazy
