/// `ArrayFile`.
#include "outcore/array_file.h"

#include <fmt/ranges.h>

#include "outcore/graph.h"
#include "runtime/load.h"
#include "support/parts.h"
#include "support/scalars.h"

namespace outcore {

struct ArrayFile::State {
  std::filesystem::path path;
  detail::OpenArray opened;
  bool as_complex;

  const ArraySource& source() const {
    if (opened.source) return *opened.source;
    throw Error(ErrorKind::bad_input, opened.info.name + ": only Graph::load reads an Array");
  }
  std::uint64_t workspace_bytes() const {
    return std::max<std::uint64_t>(staging_bytes, opened.info.least_workspace);
  }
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

FileCost ArrayFile::cost(const ArrayPart& part) const {
  require_inside(part, shape());
  return state_->source().cost(part, state_->workspace_bytes());
}

void ArrayFile::read(const ArrayPart& part, Precision precision, void* to,
                     std::span<std::byte> staging) const {
  require_inside(part, shape());
  const std::uint64_t bytes = state_->workspace_bytes();
  std::optional<Arena> own;
  staging = {staging.size() >= bytes ? staging.data() : own.emplace(bytes).data(), bytes};
  const Target target(part, to, scalar_of(precision, state_->as_complex));
  state_->source().read(part, staging, [&](const Piece& piece) {
    copy_overlap(info(), piece, target, Allowed::finite);
  });
}

void Graph::load(const ArrayFile& file, const Array& array) {
  if (file.shape() != array.shape()) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: its shape is ({}), but it is loaded into an array of ({})",
                            file.info().name, fmt::join(file.shape(), ", "),
                            fmt::join(array.shape(), ", ")));
  }
  detail::load_array(*this, file.state_->opened, array, Allowed::all);
}

}  // namespace outcore
