/// JSON as Zarr's libraries write it, with errors that name the place of a value.
#pragma once

#include <functional>
#include <optional>

#include "backends/disk/file.h"

namespace outcore {

/// The JSON library's own tree allocates in its destructor, so it would end a process that has run
/// out of memory.
struct JsonValue {
  enum class Kind { null, boolean, integer, real, text, list, object };

  Kind kind = Kind::null;
  long double number = 0;
  std::string text = {};
  std::vector<JsonValue> items = {};
  std::string key = {};  ///< If it lies in an object.
};

/// A value and its place. What asks for another kind of value than it has throws.
class JsonNode {
 public:
  /// Whether to keep the member `key` of an object that is itself the member `parent`.
  using Keeps = std::function<bool(const std::string& parent, const std::string& key)>;

  JsonNode(const File& file, const Keeps& keeps);

  JsonValue::Kind kind() const { return value_->kind; }
  const std::string& key() const { return value_->key; }
  /// Whether it is null, or a list or an object with nothing in it.
  bool is_empty() const;
  /// For messages.
  std::string shown() const;

  std::vector<JsonNode> members() const;
  /// Null counts as absent.
  std::optional<JsonNode> find(const std::string& key) const;
  JsonNode operator[](const std::string& key) const;
  /// Whether `key` has the second of the two values that it may have. The first is its default.
  bool chooses(const std::string& key, std::string_view first, std::string_view second) const;

  std::vector<JsonNode> list() const;
  /// The items of a list, or else itself.
  std::vector<JsonNode> one_or_many() const;
  const std::string& text() const;
  /// Also of a boolean, and of the texts `NaN`, `Infinity` and `-Infinity`. None for all else.
  std::optional<long double> number() const;
  Index count() const;
  std::vector<Index> counts() const;

  /// Version 3 gives its codecs, grids and so on as a name, or as a name and a configuration.
  std::string name() const;
  JsonNode configuration() const;

  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void refuse_value(const std::string& wanted) const;

 private:
  JsonNode child(const JsonValue& value, std::string path) const;

  std::string file_;
  std::string path_;
  std::shared_ptr<const JsonValue> value_;
};

}  // namespace outcore
