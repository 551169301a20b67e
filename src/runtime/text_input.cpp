#include <fmt/core.h>

#include "runtime/engine.h"
#include "runtime/files.h"

namespace outcore {

std::string read_text(Runtime& runtime, const std::filesystem::path& path,
                      std::uint64_t most_bytes) {
  detail::Engine& engine = *detail::Engine::of(runtime);
  const File& file = *engine.texts_read.emplace_back(engine.open_input(path));
  if (file.size() > most_bytes) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it has {}, and the limit is {}", file.name(),
                            format_size(file.size()), format_size(most_bytes)));
  }
  std::string text(file.size(), '\0');
  text.resize(file.read(0, std::as_writable_bytes(std::span(text))));
  return text;
}

}  // namespace outcore
