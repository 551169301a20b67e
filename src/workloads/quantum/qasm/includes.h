/// The files that a circuit includes. Each is read from disk once, so both readings see one text.
#pragma once

#include <map>

#include "outcore/error.h"
#include "workloads/quantum/qasm/builder.h"

namespace outcore::quantum::qasm {

class Includes {
 public:
  Includes(Runtime& runtime, Builder& builder, const SourceText& main_file)
      : runtime_(runtime), builder_(builder), open_{identity(main_file.name)} {}

  /// Opens the file that `name` gives, beside the one that `lexer` reads, until `leave`.
  const SourceText& enter(const Lexer& lexer, const Token& name) {
    constexpr std::size_t longest_path = 4096;
    constexpr std::uint64_t steps_to_find = 4096;
    if (name.spelling.size() > longest_path) lexer.refuse(name.place, "this path is too long");
    const auto path = std::filesystem::path(lexer.source().name).parent_path() / name.spelling;
    const std::string key = identity(path);
    if (std::find(open_.begin(), open_.end(), key) != open_.end()) {
      lexer.refuse(name.place, fmt::format("\"{}\" includes itself", name.spelling));
    }
    if (!sources_.contains(key)) sources_.emplace(key, load(lexer, name, path));
    open_.push_back(key);
    const SourceText& source = sources_.at(key);
    builder_.spend(steps_to_find + source.text.size() / 8);
    return source;
  }

  void leave() { open_.pop_back(); }

 private:
  static std::string identity(const std::filesystem::path& path) {
    std::error_code error;
    const auto canonical = std::filesystem::canonical(path, error);
    return error ? path : canonical;
  }

  SourceText load(const Lexer& lexer, const Token& name, const std::filesystem::path& path) {
    constexpr std::uint64_t bytes_for_paths = 16U << 10U;
    std::error_code error;
    const std::uint64_t size = std::min(std::filesystem::file_size(path, error), most_qasm_bytes);
    if (error) {
      lexer.refuse(name.place,
                   fmt::format("cannot include {}: {}", path.string(), error.message()));
    }
    builder_.hold(size + bytes_for_paths);
    try {
      return SourceText::read(runtime_, path, size);
    } catch (const Error& failure) {
      if (failure.kind() != ErrorKind::bad_input) throw;
      lexer.refuse(name.place, fmt::format("cannot include {}", failure.what()));
    }
  }

  Runtime& runtime_;
  Builder& builder_;
  std::map<std::string, SourceText> sources_;
  std::vector<std::string> open_;
};

}  // namespace outcore::quantum::qasm
