/// A small input in text, such as a program.
#pragma once

#include <concepts>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

namespace outcore {

/// A file, or the text itself. A checkpoint knows either by its contents.
class TextInput {
 public:
  template <std::convertible_to<std::filesystem::path> Path>
  TextInput(const Path& path)  // NOLINT(google-explicit-constructor): a path stands for its file
      : name_(std::filesystem::path(path)) {}

  /// Messages call the text `name`. A file that it includes is looked for beside that name.
  static TextInput of(const std::string& name, std::string contents) {
    TextInput text(name);
    text.contents_ = std::move(contents);
    return text;
  }

  /// A file's name is its path.
  const std::string& name() const { return name_; }
  /// It is null for a file.
  const std::string* contents() const { return contents_ ? &*contents_ : nullptr; }

 private:
  std::string name_;
  std::optional<std::string> contents_;
};

}  // namespace outcore
