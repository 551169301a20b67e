#include "io/hdf5/plugin/frame.h"

#include <fmt/core.h>
#include <hdf5_hl.h>

#include "io/hdf5/plugin/driver.h"
#include "io/hdf5/plugin/types.h"
#include "support/parts.h"

namespace outcore::hdf5 {
namespace {

/// With no times, each rank makes the same bytes. netCDF changes a file only if that keeps the
/// order of creation.
Handle creation_properties(hid_t kind, const Checker& check) {
  constexpr unsigned in_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  Handle properties(check(H5Pcreate(kind)));
  check(H5Pset_obj_track_times(properties, false));
  check(H5Pset_attr_creation_order(properties, in_order));
  if (kind == H5P_FILE_CREATE) check(H5Pset_link_creation_order(properties, in_order));
  return properties;
}

Handle create_dataset(hid_t file, const std::string& name, hid_t type,
                      const std::vector<hsize_t>& shape, hid_t properties, const Checker& check) {
  const Handle space(
      check(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr)));
  return Handle(
      check(H5Dcreate2(file, name.c_str(), type, space, H5P_DEFAULT, properties, H5P_DEFAULT)));
}

/// Returns where the elements start, or 0 if there are none.
std::uint64_t lay_out(Medium& medium, const ArrayInfo& info, bool as_netcdf, const Checker& check) {
  const Handle file = create_file(medium, check, creation_properties(H5P_FILE_CREATE, check));
  // netCDF has no booleans, and xarray stores them as bytes with an attribute.
  const bool as_bytes = as_netcdf && info.scalar == Scalar::boolean;
  const Handle type = make_type(element_type_of(as_bytes ? Scalar::int8 : info.scalar), check);
  const Handle plain = creation_properties(H5P_DATASET_CREATE, check);
  if (as_netcdf && is_complex(info.scalar)) {
    const Handle properties = creation_properties(H5P_DATATYPE_CREATE, check);
    check(H5Tcommit2(file, std::string(name_of(info.scalar)).c_str(), type, H5P_DEFAULT, properties,
                     H5P_DEFAULT));
  }
  const std::vector<hsize_t> shape(info.shape.begin(), info.shape.end());
  std::vector<Handle> dimensions;
  for (std::size_t axis = 0; as_netcdf && axis < shape.size(); ++axis) {
    dimensions.push_back(create_dataset(file, fmt::format("dim_{}", axis), H5T_IEEE_F32BE,
                                        {shape[axis]}, plain, check));
    check(H5DSset_scale(dimensions[axis],
                        fmt::format("{}{:10}", bare_dimension, shape[axis]).c_str()));
  }
  check(H5Pset_alloc_time(plain, H5D_ALLOC_TIME_EARLY));
  check(H5Pset_fill_time(plain, H5D_FILL_TIME_NEVER));
  const Handle dataset = create_dataset(file, Hdf5Frame::dataset, type, shape, plain, check);
  for (std::size_t axis = 0; axis < dimensions.size(); ++axis)
    check(H5DSattach_scale(dataset, dimensions[axis], axis));
  if (as_bytes) check(H5LTset_attribute_string(file, Hdf5Frame::dataset, "dtype", "bool"));
  return product_of(info.shape) > 0 ? check(H5Dget_offset(dataset)) : 0;
}

}  // namespace

Hdf5Frame make_frame(const ArrayInfo& info, bool as_netcdf) {
  const Checker check{info.name};
  if (info.scalar == Scalar::bfloat16 || (as_netcdf && info.scalar == Scalar::float16))
    check.refuse(fmt::format("this format cannot hold {}", name_of(info.scalar)));
  std::vector<std::pair<std::uint64_t, std::string>> writes;
  Medium medium{
      .write = [&](std::uint64_t at, std::string_view bytes) { writes.emplace_back(at, bytes); }};
  const Turn turn;
  const std::uint64_t offset = lay_out(medium, info, as_netcdf, check);
  check(0);
  const std::uint64_t start = offset > 0 ? offset : medium.end;
  const std::uint64_t end = start + product_of(info.shape) * bytes_of(info.scalar);
  Hdf5Frame frame{std::string(start, '\0'), std::string(medium.end - end, '\0')};
  for (const auto& [at, bytes] : writes) {
    if (at >= medium.end) continue;
    (at < start ? frame.header : frame.footer)
        .replace(at < start ? at : at - end, bytes.size(), bytes);
  }
  return frame;
}

}  // namespace outcore::hdf5
