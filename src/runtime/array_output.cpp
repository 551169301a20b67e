/// `ArrayOutput`.
#include "io/copy.h"
#include "io/vti/vti.h"
#include "outcore/array_file.h"
#include "outcore/graph.h"
#include "runtime/file_sink.h"
#include "runtime/files.h"
#include "runtime/sink_output.h"
#include "support/scalars.h"

namespace outcore {
namespace {

std::shared_ptr<ArraySink> sink_for_contents(detail::Engine& engine, const Output& output,
                                             const ArrayOutput::Contents& contents) {
  const ArrayInfo info{output.name(), contents.shape,
                       scalar_of(contents.precision, contents.is_complex)};
  if (output.array() != nullptr)
    throw Error(ErrorKind::bad_input, "only Graph::save writes to an Array");
  if (auto sink = detail::sink_for(engine, output, info)) return sink;
  if (contents.is_complex)
    throw Error(ErrorKind::bad_input, info.name + ": the name of this output must end in .npy");
  if (extension_of(info.name) == ".vti" && info.shape.size() <= (contents.has_members ? 4 : 3)) {
    const Index members = contents.has_members ? info.shape[0] : 1;
    return detail::raw_file_sink(engine, info, {format_vti_header(contents), members, vti_footer});
  }
  if (is_picture(info.name) && info.shape.size() == 2) return detail::picture_sink(engine, info);
  throw Error(ErrorKind::bad_input,
              info.name + ": the name of this output must end in .npy, .vti or .png");
}

}  // namespace

bool takes_any_array(Runtime& runtime, const Output& output) {
  return output.path() == nullptr ||
         detail::sink_for(*detail::Engine::of(runtime), output, {output.name(), {1}}) != nullptr;
}

ArrayOutput::ArrayOutput(Runtime& runtime, const Output& output, const Contents& contents) {
  const std::shared_ptr<detail::Engine>& engine = detail::Engine::of(runtime);
  output_ =
      std::make_shared<detail::SinkOutput>(engine, sink_for_contents(*engine, output, contents));
}

const std::vector<Index>& ArrayOutput::shape() const { return output_->sink().info().shape; }
void ArrayOutput::open() const { output_->open(); }
FileCost ArrayOutput::cost(const ArrayPart& part) const { return output_->sink().cost(part); }

void ArrayOutput::write(const ArrayPart& part, const void* from) const {
  const Piece piece = piece_at(part, from, output_->sink().info().scalar);
  output_->write(part, {&piece, 1}, {});
}

void ArrayOutput::publish(const std::vector<ArrayOutput>& outputs) {
  for (const ArrayOutput& each : outputs) each.output_->flush();
  for (const ArrayOutput& each : outputs) {
    each.output_->publish();
    each.output_->close();
  }
}

void Graph::set_output(std::size_t task, const ArrayOutput& output) {
  output.output_->claim(*builder_, task);
}

}  // namespace outcore
