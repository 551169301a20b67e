#include "io/hdf5/plugin/types.h"

#include <bit>

#include "support/units.h"

namespace outcore::hdf5 {
namespace {

using Kind = ElementType::Kind;

Handle make_boolean(const Checker& check) {
  Handle type(check(H5Tenum_create(H5T_NATIVE_INT8)));
  for (const std::int8_t value : {0, 1})
    check(H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value));
  return type;
}

Handle make_complex(ElementType type, const Checker& check) {
  const Handle part = make_type({Kind::real, type.bytes / 2, type.swapped}, check);
  Handle both(check(H5Tcreate(H5T_COMPOUND, type.bytes)));
  check(H5Tinsert(both, "r", 0, part));
  check(H5Tinsert(both, "i", type.bytes / 2, part));
  return both;
}

}  // namespace

Handle make_type(ElementType type, const Checker& check) {
  if (type.kind == Kind::boolean) return make_boolean(check);
  if (type.kind == Kind::complex) return make_complex(type, check);
  const hid_t real = type.bytes == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE;
  const hid_t integer = type.kind == Kind::integer ? H5T_STD_I64LE : H5T_STD_U64LE;
  Handle made(check(H5Tcopy(type.is_integer() ? integer : real)));
  if (type.kind == Kind::real && type.bytes == 2) {
    check(H5Tset_fields(made, 15, 10, 5, 0, 10));
    check(H5Tset_ebias(made, 15));
  }
  check(H5Tset_size(made, type.bytes));
  const bool is_little = (std::endian::native == std::endian::little) != type.swapped;
  check(H5Tset_order(made, is_little ? H5T_ORDER_LE : H5T_ORDER_BE));
  return made;
}

std::optional<ElementType> recognise_type(hid_t type, const Checker& check) {
  for (std::size_t n = 0; n <= index(Scalar::float16); ++n) {
    for (const bool swapped : {false, true}) {
      ElementType candidate = element_type_of(static_cast<Scalar>(n));
      candidate.swapped = swapped;
      if (check(H5Tequal(type, make_type(candidate, check))) > 0) return candidate;
    }
  }
  return std::nullopt;
}

}  // namespace outcore::hdf5
