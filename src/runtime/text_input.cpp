#include <fmt/core.h>

#include "backends/disk/checksum.h"
#include "runtime/agreement.h"
#include "runtime/engine.h"
#include "runtime/files.h"

namespace outcore {

std::shared_ptr<File> open_input_file(Runtime& runtime, const std::filesystem::path& path) {
  return detail::Engine::of(runtime)->open_input(path);
}

std::string read_text(Runtime& runtime, const TextInput& input, std::uint64_t most_bytes) {
  detail::Engine& engine = *detail::Engine::of(runtime);
  const auto require_size = [&](std::uint64_t bytes) {
    if (bytes <= most_bytes) return;
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it has {}, and the limit is {}", input.name(), format_size(bytes),
                            format_size(most_bytes)));
  };
  if (const std::string* text = input.contents()) {
    require_size(text->size());
    const std::uint64_t sum = checksum(std::as_bytes(std::span(*text)));
    require_same_job(*engine.team, fmt::format("a text with the checksum {:x}", sum));
    if (engine.checkpointer) engine.checkpointer->note_input(input.name(), {text->size(), sum});
    return *text;
  }
  const File& file = engine.files.keep(engine.open_input(input.name()));
  require_size(file.size());
  std::string text(file.size(), '\0');
  text.resize(file.read(0, std::as_writable_bytes(std::span(text))));
  return text;
}

}  // namespace outcore
