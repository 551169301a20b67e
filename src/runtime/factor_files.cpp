#include "runtime/factor_files.h"

#include <bit>

#include "backends/disk/output_file.h"
#include "runtime/file_sink.h"
#include "runtime/internals.h"
#include "runtime/sink_output.h"

namespace outcore {

bool is_factor_file(const Input& input) try {
  std::error_code ignored;
  if (input.path() == nullptr || !std::filesystem::is_regular_file(*input.path(), ignored))
    return false;
  File file = File::open(*input.path(), std::make_shared<DiskMeter>());
  file.watch();
  return starts_as_factor_file(file);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::bad_input) throw;
  return false;  // Whoever opens it next says what is wrong.
}

std::shared_ptr<const FactorFile> open_factor_file(Runtime& runtime, const Input& input) {
  if (input.path() == nullptr)
    throw Error(ErrorKind::bad_input, input.name() + ": it is not a factor file");
  const std::shared_ptr<File> file = detail::Engine::of(runtime)->open_input(*input.path());
  file->go_direct();
  return std::make_shared<const FactorFile>(file);
}

Index factor_staging_bytes(std::uint64_t bytes) {
  // Each size is an array of its own, so there are few.
  return static_cast<Index>(std::clamp(std::bit_floor(bytes / 2), 32 * kib, mib));
}

void load_factor_bytes(Graph& graph, const std::shared_ptr<const FactorFile>& file,
                       std::string_view section, std::size_t block, std::uint64_t offset,
                       std::uint64_t bytes, Block<std::byte> target) {
  const Index staging = factor_staging_bytes(bytes);
  const FileCost cost = FactorFile::cost(offset, bytes, staging);
  graph.task("load factors", write(target), scratch<std::byte>(staging))
      .io(
          [file, name = std::string(section), block, offset, bytes](View<std::byte> to,
                                                                    std::span<std::byte> buffer) {
            file->read(name, block, offset, {to.data, bytes}, buffer);
          },
          cost.bytes, 0, cost.requests)
      .repeatable();
}

struct FactorOutput::State {
  State(Runtime& runtime, std::filesystem::path name)
      : engine(detail::Engine::of(runtime)),
        path(std::move(name)),
        output(engine, detail::byte_file_sink(*engine, path, [this](const File& file) {
                 file.allocate(layout->file_bytes());
                 layout->write_directory(
                     [&](std::uint64_t offset, auto pages) { file.write(offset, pages); });
               })) {}

  void write_pages(std::uint64_t offset, std::span<const std::byte> pages) const {
    const Piece piece{
        ArrayPart{{static_cast<Index>(offset)}, {std::ssize(pages)}}, pages.data(), {1}};
    output.write(piece.part, {&piece, 1}, {});
  }

  std::shared_ptr<detail::Engine> engine;
  std::filesystem::path path;
  std::optional<FactorLayout> layout;
  detail::SinkOutput output;
};

FactorOutput::FactorOutput(Runtime& runtime, const std::filesystem::path& path)
    : state_(std::make_shared<State>(runtime, path)) {}

void FactorOutput::require_space(std::uint64_t bytes) const {
  const detail::Engine& engine = *state_->engine;
  engine.check_output(state_->path);
  if (engine.team->leads()) OutputFile(state_->path, engine.meter).file().require_space(bytes);
}

void FactorOutput::describe(FactorDirectory directory) const {
  state_->layout.emplace(std::move(directory));
}

std::uint64_t FactorOutput::file_bytes() const { return state_->layout->file_bytes(); }
std::uint64_t FactorOutput::memory_bytes() const { return state_->layout->memory_bytes(); }
void FactorOutput::open() const { state_->output.open(); }

void FactorOutput::save(Graph& graph, std::string_view section, std::size_t block,
                        std::vector<Block<std::byte>> sources, Fill fill) const {
  const FactorLayout& layout = state_->layout.value();
  const std::uint64_t bytes = layout.directory().sections.at(std::string(section)).at(block);
  const Index staging = factor_staging_bytes(bytes);
  const FileCost cost = FactorFile::cost(0, bytes, staging);
  graph.task("save factors", read(std::move(sources)), scratch<std::byte>(staging))
      .io(
          [state = state_, run = layout.place(section, block), bytes, fill = std::move(fill)](
              Views<const std::byte> views, std::span<std::byte> buffer) {
            PageWriter writer(run, buffer, [&](std::uint64_t offset, auto pages) {
              state->write_pages(offset, pages);
            });
            fill(views, writer);
            if (writer.finish() != bytes)
              throw Error(ErrorKind::failed, state->path.string() + ": a block has a wrong length");
          },
          0, cost.bytes, cost.requests);
  detail::GraphBuilder& builder = detail::Internals::of(graph);
  state_->output.claim(builder, builder.last_task());
}

void FactorOutput::save(Graph& graph, std::string_view section, std::size_t block,
                        Block<std::byte> source) const {
  const std::uint64_t bytes =
      state_->layout.value().directory().sections.at(std::string(section)).at(block);
  save(graph, section, block, {source}, [bytes](Views<const std::byte> views, PageWriter& writer) {
    writer.append({views[0].data, bytes});
  });
}

void FactorOutput::publish() const {
  state_->output.flush();
  state_->output.publish();
  state_->output.close();
}

}  // namespace outcore
