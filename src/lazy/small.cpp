#include "lazy/small.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "lazy/copying.h"
#include "lazy/fusion.h"
#include "lazy/index_map.h"
#include "support/parts.h"
#include "support/units.h"

namespace outcore::lazy {
namespace {

/// Beyond this, small arrays wait for a computation as large ones do. So they cannot fill a budget.
constexpr std::uint64_t most_bytes_at_once = 4 * mib;
/// An array of this size takes no more than an expression for it would.
constexpr std::uint64_t negligible_bytes = 256;

std::atomic<Index> small_size = Index{1} << 14;
std::array<std::atomic<std::uint64_t>, 2> bytes_by_purpose{};

std::atomic<std::uint64_t>& bytes_for(Holding::Purpose purpose) {
  return bytes_by_purpose[static_cast<std::size_t>(purpose)];
}

std::shared_ptr<std::byte> allocate(Index bytes, std::atomic<std::uint64_t>* count = nullptr) {
  constexpr std::align_val_t alignment{64};
  auto* data = static_cast<std::byte*>(::operator new(bytes, alignment));
  if (count != nullptr) *count += bytes;
  return {data, [=](std::byte* freed) {
            ::operator delete(freed, alignment);
            if (count != nullptr) *count -= bytes;
          }};
}

bool is_small(Scalar scalar, const Shape& shape) {
  const std::uint64_t bytes = product_of(shape) * bytes_of(scalar);
  return product_of(shape) <= small_size &&
         (bytes <= negligible_bytes ||
          bytes_for(Holding::Purpose::at_once) + bytes <= most_bytes_at_once);
}

bool are_small_and_known(const std::vector<Expression>& operands) {
  return holds_small_arrays() && std::ranges::all_of(operands, [](const Expression& x) {
           return x.size() <= small_size && definition_of(x)->as<Elements>() != nullptr;
         });
}

/// Copies `x` to that corner of an array of `shape`.
void copy_known(const Expression& x, std::byte* to, const Shape& shape, const Shape& corner) {
  const Elements from = *x.elements();
  copy_piece({ArrayPart{corner, x.shape()}, from.data, from.strides},
             {whole_of(shape), to, x.scalar()});
}

void run_at_once(const Shape& shape, Fusion& fusion, const Outcome& outcome,
                 const Strided& output) {
  std::vector<Strided> inputs;
  for (const FusedInput& input : fusion.inputs) {
    Elements seen = view_of(*input.array.elements(), input.indices, shape.size());
    inputs.push_back({const_cast<std::byte*>(seen.data), std::move(seen.strides)});
  }
  const Program program(shape, fusion.values, {outcome});
  const auto workspace = allocate(program.workspace_bytes());
  program.run(whole_of(shape), inputs, {&output, 1},
              {workspace.get(), static_cast<std::size_t>(program.workspace_bytes())});
}

void reduce_at_once(const Definition& definition, Index count, std::byte* results) {
  const Reducer& reducer = definition.as<Reducing>()->reducer;
  const Shape& shape = definition.operands[0].shape();
  Fusion fusion(shape);
  const Outcome outcome{fusion.add(definition.operands[0]), reducer,
                        reducer.groups > 0 ? fusion.add(definition.operands[1]) : -1};
  const auto states = allocate(count * reducer.state_bytes());
  reducer.start(states.get(), count);
  run_at_once(shape, fusion, outcome, {states.get()});
  reducer.finish(states.get(), results, count);
}

}  // namespace

Holding::Holding(Scalar scalar, const Shape& shape, Purpose purpose) {
  auto memory = allocate(product_of(shape) * element_bytes(scalar), &bytes_for(purpose));
  data = memory.get();
  elements = {data, strides_of(shape, bytes_of(scalar)), std::move(memory)};
}

std::uint64_t kept_bytes() { return bytes_for(Holding::Purpose::kept); }
std::uint64_t held_bytes() { return kept_bytes() + bytes_for(Holding::Purpose::at_once); }
bool holds_small_arrays() { return small_size > 0; }
Index set_small_size(Index elements) { return small_size.exchange(std::max<Index>(elements, 0)); }

Expression computed_if_small(Expression x) {
  const auto definition = definition_of(x);
  if (x.size() == 0 || !is_small(x.scalar(), x.shape()) ||
      !are_small_and_known(definition->operands))
    return x;
  const Holding result(x.scalar(), x.shape(), Holding::Purpose::at_once);
  if (definition->as<Reducing>()) {
    reduce_at_once(*definition, x.size(), result.data);
  } else if (const auto* joining = definition->as<Joining>()) {
    Shape corner(x.axes());
    for (const Expression& part : definition->operands) {
      copy_known(part, result.data, x.shape(), corner);
      corner[joining->axis] += part.shape()[joining->axis];
    }
  } else if (definition->as<Merging>()) {
    const Expression& whole = definition->operands[0];
    copy_known(whole, result.data, whole.shape(), Shape(whole.axes()));
  } else {
    Fusion fusion(x.shape());
    const Outcome outcome{fusion.add(x)};
    run_at_once(x.shape(), fusion, outcome, {result.data, result.elements.strides});
  }
  return make_node(x.scalar(), x.shape(), {result.elements});
}

std::vector<Expression> apply_if_small(const Operation& operation,
                                       const std::vector<Expression>& operands,
                                       const std::vector<ArrayType>& results) {
  const auto fits = [](const ArrayType& type) { return is_small(type.scalar, type.shape); };
  if (!are_small_and_known(operands) || !std::ranges::all_of(results, fits)) return {};
  std::vector<std::shared_ptr<std::byte>> copies;
  std::vector<const std::byte*> from;
  for (const Expression& x : operands) {
    std::byte* copy = copies.emplace_back(allocate(bytes_in(x))).get();
    copy_known(x, copy, x.shape(), Shape(x.axes()));
    from.push_back(copy);
  }
  std::vector<Expression> made;
  std::vector<Holding> held;
  std::vector<std::byte*> to;
  for (const ArrayType& type : results) {
    to.push_back(held.emplace_back(type.scalar, type.shape, Holding::Purpose::at_once).data);
    made.push_back(make_node(type.scalar, type.shape, {held.back().elements}));
  }
  return operation.compute_small(from, to) ? made : std::vector<Expression>();
}

Expression reduction_of_nothing(Reducer reducer) {
  const auto state = allocate(reducer.state_bytes());
  const Holding result(reducer.result_scalar(), {}, Holding::Purpose::at_once);
  reducer.groups = std::min<Index>(reducer.groups, 1);
  reducer.start(state.get(), 1);
  reducer.finish(state.get(), result.data, 1);
  return make_node(reducer.result_scalar(), {}, {result.elements});
}

Expression constant(Scalar scalar, const void* element) {
  const Holding held(scalar, {}, Holding::Purpose::at_once);
  std::memcpy(held.data, element, bytes_of(scalar));
  return make_node(scalar, {}, {held.elements});
}

}  // namespace outcore::lazy
