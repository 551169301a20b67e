/// Where a workload's operands come from, and where its results go.
#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "outcore/array.h"
#include "outcore/source.h"

namespace outcore {

// NOLINTBEGIN(google-explicit-constructor): each of these stands for the thing that it is made of.

/// A file, a source, or an array that the runtime holds.
class Input {
 public:
  using Source = std::shared_ptr<const ArraySource>;

  template <std::convertible_to<std::filesystem::path> Path>
  Input(const Path& path) : origin_(std::filesystem::path(path)) {}
  template <std::derived_from<ArraySource> Kind>
  Input(std::shared_ptr<Kind> source) : origin_(Source(std::move(source))) {}
  Input(Array array) : origin_(std::move(array)) {}
  template <class T>
  Input(const Matrix<T>& matrix) : origin_(Array(matrix)) {}

  /// Each is null unless it is one.
  const std::filesystem::path* path() const { return std::get_if<std::filesystem::path>(&origin_); }
  const Source* source() const { return std::get_if<Source>(&origin_); }
  const Array* array() const { return std::get_if<Array>(&origin_); }

  /// For messages.
  std::string name() const {
    if (path() != nullptr) return *path();
    return source() != nullptr ? (*source())->info().name : "<array>";
  }

 private:
  std::variant<std::filesystem::path, Source, Array> origin_;
};

/// A file whose name tells its format, a sink, or an array that the runtime goes on holding.
class Output {
 public:
  /// Is told the result's shape and type, and as `chunk` the tile in which it is computed. A
  /// workload may call it for plans that it never runs, so large allocations belong in `open`.
  using MakeSink = std::function<std::shared_ptr<ArraySink>(const ArrayInfo&)>;

  template <std::convertible_to<std::filesystem::path> Path>
  Output(const Path& path) : target_(std::filesystem::path(path)) {}
  Output(MakeSink make) : target_(std::move(make)) {}
  /// `result` is set when the run has succeeded.
  Output(Array& result) : target_(&result) {}

  /// Each is null unless it is one.
  const std::filesystem::path* path() const { return std::get_if<std::filesystem::path>(&target_); }
  const MakeSink* make_sink() const { return std::get_if<MakeSink>(&target_); }
  Array* array() const { return target_.index() == 2 ? std::get<Array*>(target_) : nullptr; }

  /// For messages.
  std::string name() const { return path() != nullptr ? path()->string() : "<result>"; }

 private:
  std::variant<std::filesystem::path, MakeSink, Array*> target_;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace outcore
