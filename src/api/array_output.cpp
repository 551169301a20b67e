/// `ArrayOutput`.

#include <numeric>

#include "api/recorder.h"
#include "api/shared_output.h"
#include "formats/array_lines.h"
#include "formats/npy_header.h"
#include "formats/picture.h"
#include "formats/vti.h"
#include "outcore/array_file.h"
#include "toolkit/files.h"
#include "toolkit/scalars.h"

namespace outcore {
namespace {

/// At most this much waits in the page cache for each writer.
constexpr std::uint64_t unsettled_bytes = 2 * mib;

Index product_of(const std::vector<Index>& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies<>());
}

bool is_at_origin(const ArrayPart& part) {
  return std::all_of(part.begin.begin(), part.begin.end(), [](Index at) { return at == 0; });
}

}  // namespace

struct ArrayOutput::State {
  std::shared_ptr<detail::Engine> engine;
  std::filesystem::path path;
  Contents contents;
  std::uint64_t element_bytes = 0;
  /// The file is the header, so many arrays with a prefix each, and the footer.
  std::string header;
  Index arrays = 1;
  std::uint64_t prefix_bytes = 0;
  std::string_view footer;
  std::optional<detail::SharedOutput> output;
  LogId log = no_log;

  Index array_elements() const { return product_of(contents.shape) / arrays; }
  std::uint64_t array_bytes() const { return array_elements() * element_bytes; }
  std::uint64_t start_of(Index array) const {
    return header.size() + array * (prefix_bytes + array_bytes());
  }
  std::uint64_t frame_bytes() const {
    return header.size() + arrays * prefix_bytes + footer.size();
  }

  void write_frame() const {
    const std::uint64_t bytes = array_bytes();
    output->file().write(0, std::as_bytes(std::span(header)));
    for (Index n = 0; n < arrays; ++n) {
      output->file().write(start_of(n), std::as_bytes(std::span(&bytes, 1)).first(prefix_bytes));
    }
    output->file().write(start_of(arrays), std::as_bytes(std::span(footer)));
  }

  ArrayLines lines_of(const ArrayPart& part) const {
    return {contents.shape, false, part, static_cast<Index>(unsettled_bytes / element_bytes)};
  }
};

ArrayOutput::ArrayOutput(Runtime& runtime, const std::filesystem::path& path, Contents contents)
    : state_(std::make_shared<State>()) {
  State& state = *state_;
  const Scalar scalar = scalar_of(contents.precision, contents.is_complex);
  state.engine = detail::Engine::of(runtime);
  state.path = path;
  state.element_bytes = bytes_of(scalar);
  const std::string extension = extension_of(path);
  if (extension == ".npy") {
    state.header = format_npy_header(scalar, contents.shape);
  } else if (contents.is_complex) {
    throw Error(ErrorKind::bad_input, path.string() + ": the name of this output must end in .npy");
  } else if (extension == ".vti" && contents.shape.size() <= (contents.has_members ? 4 : 3)) {
    state.header = format_vti_header(contents);
    state.arrays = contents.has_members ? contents.shape[0] : 1;
    state.prefix_bytes = sizeof(std::uint64_t);
    state.footer = vti_footer;
  } else if (!is_picture(path) || contents.shape.size() != 2) {
    throw Error(ErrorKind::bad_input,
                path.string() + ": the name of this output must end in .npy, .vti or .png");
  }
  state.contents = std::move(contents);
  state.engine->check_output(path);
}

const std::vector<Index>& ArrayOutput::shape() const { return state_->contents.shape; }

void ArrayOutput::open() const {
  State& state = *state_;
  const std::uint64_t bytes =
      is_picture(state.path) ? 0 : state.start_of(state.arrays) + state.footer.size();
  state.log = state.output.emplace(*state.engine, state.path, bytes).log();
  if (bytes > 0 && state.array_bytes() == 0 && state.output->is_own()) state.write_frame();
}

void Graph::set_output(std::size_t task, const ArrayOutput& output) {
  recorder_->set_output(task, {output.state_, &output.state_->log});
}

FileCost ArrayOutput::cost(const ArrayPart& part) const {
  const auto elements = static_cast<std::uint64_t>(product_of(part.size));
  if (is_picture(state_->path)) return {elements / 4, 1};
  return {elements * state_->element_bytes + (is_at_origin(part) ? state_->frame_bytes() : 0),
          static_cast<std::uint64_t>(state_->lines_of(part).count())};
}

void ArrayOutput::write(const ArrayPart& part, const void* from) const {
  const State& state = *state_;
  const File& file = state.output.value().file();
  if (is_picture(state.path)) {
    const auto draw = [&]<class T>(const T* values) {
      write_picture<T>(file, {values, part.size[0], part.size[1], part.size[1]});
    };
    return state.element_bytes == sizeof(float) ? draw(static_cast<const float*>(from))
                                                : draw(static_cast<const double*>(from));
  }
  if (is_at_origin(part)) state.write_frame();
  const ArrayLines lines = state.lines_of(part);
  const Index per_array = state.array_elements();
  std::uint64_t first = 0;
  std::uint64_t pending = 0;
  for (Index n = 0; n < lines.count(); ++n) {
    for (ArrayLines::Line line = lines[n]; line.count > 0;) {
      const Index count = std::min(line.count, per_array - line.in_file % per_array);
      const std::uint64_t bytes = count * state.element_bytes;
      const std::uint64_t offset = state.start_of(line.in_file / per_array) + state.prefix_bytes +
                                   line.in_file % per_array * state.element_bytes;
      file.write(
          offset,
          {static_cast<const std::byte*>(from) + line.in_memory * state.element_bytes, bytes});
      if (pending == 0) first = offset;
      pending += bytes + page_bytes;
      line = {line.in_file + count, line.in_memory + count, line.count - count};
      if (pending < unsettled_bytes && (n + 1 < lines.count() || line.count > 0)) continue;
      file.settle(first, offset + bytes - first);
      pending = 0;
    }
  }
}

void ArrayOutput::publish(const std::vector<ArrayOutput>& outputs) {
  for (const ArrayOutput& each : outputs) each.state_->output.value().flush();
  for (const ArrayOutput& each : outputs) {
    each.state_->output->publish();
    each.state_->output.reset();
  }
}

}  // namespace outcore
