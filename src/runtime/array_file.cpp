/// `ArrayFile`.
#include "outcore/array_file.h"

#include <fmt/ranges.h>

#include "outcore/graph.h"
#include "runtime/block_groups.h"
#include "runtime/load.h"
#include "support/parts.h"
#include "support/scalars.h"

namespace outcore {
namespace {

void require_same_shape(const ArrayInfo& input, const Array& array) {
  if (input.shape == array.shape()) return;
  throw Error(
      ErrorKind::bad_input,
      fmt::format("{}: its shape is ({}), but it is loaded into an array of ({})", input.name,
                  fmt::join(input.shape, ", "), fmt::join(array.shape(), ", ")));
}

}  // namespace

struct ArrayFile::State {
  std::filesystem::path path;
  detail::OpenArray opened;
  bool as_complex;
};

ArrayFile Runtime::open_array(const Input& input) {
  detail::OpenArray opened = detail::open_array(*engine_, input);
  const bool as_complex = is_complex(opened.info.scalar);
  return ArrayFile(std::make_shared<const ArrayFile::State>(
      ArrayFile::State{input.name(), std::move(opened), as_complex}));
}

ArrayFile::ArrayFile(Runtime& runtime, const Input& input, bool as_complex)
    : state_(std::make_shared<const State>(State{
          input.name(), detail::open_array(*detail::Engine::of(runtime), input), as_complex})) {
  if (is_complex(info().scalar) && !as_complex)
    throw Error(ErrorKind::bad_input, info().name + ": it is complex, but must be real");
}

const std::filesystem::path& ArrayFile::path() const { return state_->path; }
const ArrayInfo& ArrayFile::info() const { return state_->opened.info; }

const Array* ArrayFile::array() const {
  return state_->opened.source ? nullptr : &state_->opened.array;
}

FileCost ArrayFile::cost(const ArrayPart& part) const {
  require_inside(part, shape());
  return array() != nullptr ? FileCost{} : state_->opened.source->cost(part, workspace_bytes());
}

Index ArrayFile::workspace_bytes() const {
  return std::max(staging_bytes, static_cast<Index>(info().least_workspace));
}

std::vector<Block<std::byte>> ArrayFile::blocks(const ArrayPart& part) const {
  require_inside(part, shape());
  if (array() == nullptr) return {};
  return detail::blocks_of(*array(), array()->cuts().numbers_in(part));
}

void ArrayFile::read(const ArrayPart& part, Precision precision, void* to,
                     std::span<std::byte> staging, Views<const std::byte> views) const {
  require_inside(part, shape());
  const Target target(part, to, scalar_of(precision, state_->as_complex));
  const auto take = [&](const Piece& piece) {
    copy_overlap(info(), piece, target, Allowed::finite);
  };
  if (array() != nullptr) {
    return detail::for_each_view(array()->cuts(), part, views,
                                 [&](ArrayPart place, const std::byte* data) {
                                   take(piece_at(std::move(place), data, info().scalar));
                                 });
  }
  const auto bytes = static_cast<std::size_t>(workspace_bytes());
  std::optional<Arena> own;
  staging = {staging.size() >= bytes ? staging.data() : own.emplace(bytes).data(), bytes};
  state_->opened.source->read(part, staging, take);
}

void ArrayFile::load_finite(Graph& graph, const Array& array) const {
  require_same_shape(info(), array);
  detail::load_array(graph, state_->opened, array, Allowed::finite);
}

void Graph::load(const ArrayFile& file, const Array& array) {
  require_same_shape(file.info(), array);
  detail::load_array(*this, file.state_->opened, array, Allowed::all);
}

}  // namespace outcore
