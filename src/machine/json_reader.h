/// Small JSON files that people edit.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "outcore/error.h"

namespace outcore {

/// One object of a file. Its keys may be in any case, and errors name the whole path to one.
class JsonReader {
 public:
  using Json = nlohmann::ordered_json;

  /// The size of a file's unit in ours, and the figures that are believable in it.
  struct Unit {
    double size;
    double least;
    double most;
  };

  JsonReader(const std::string& file, const Json& json, std::string path)
      : file_(file), json_(json), path_(std::move(path)) {}

  /// Calls `read(*this)`, and then refuses the keys that it did not ask for.
  template <class Read>
  void whole(const Read& read) {
    if (!json_.is_object()) {
      throw Error(ErrorKind::bad_input, fmt::format("{}: {} must be a JSON object", file_,
                                                    path_.empty() ? "the file" : path_));
    }
    read(*this);
    for (const auto& [key, value] : json_.items()) {
      if (!asked_.contains(&value)) refuse(Json(key).dump(-1, ' ', true), "is not a known key");
    }
  }

  void text(const char* key, std::string& value) {
    const Json* found = find(key);
    if (found == nullptr) return;
    if (!found->is_string()) refuse(key, "must be text, in quotes");
    value = found->get<std::string>();
  }

  template <class Number>
  void figure(const char* key, Number& value, Unit unit) {
    constexpr bool count = std::is_same_v<Number, int>;
    const Json& found = require(key);
    const double figure = found.is_number() ? found.get<double>() : 0;
    if (figure < unit.least || figure > unit.most || (count && figure != std::floor(figure))) {
      refuse(key, fmt::format("is {}, but must be a {}number from {:g} to {:g}", shown(found),
                              count ? "whole " : "", unit.least, unit.most));
    }
    value = static_cast<Number>(figure * unit.size);
  }

  template <class Read>
  void object(const char* key, const Read& read) {
    JsonReader(file_, require(key), path_to(key)).whole(read);
  }

  bool has(const char* key) { return find(key) != nullptr; }

  /// An absent list is an empty one.
  const Json& list(const char* key) {
    static const Json none = Json::array();
    const Json* found = find(key);
    if (found != nullptr && !found->is_array()) refuse(key, "must be a list, in [ ]");
    return found != nullptr ? *found : none;
  }

  template <class Read>
  void objects(const char* key, const Read& read) {
    std::size_t n = 0;
    for (const Json& item : list(key)) {
      JsonReader(file_, item, fmt::format("{}[{}]", path_to(key), n++)).whole(read);
    }
  }

  const Json& require(const char* key) {
    const Json* found = find(key);
    if (found == nullptr) refuse(key, "is missing");
    return *found;
  }

  [[noreturn]] void refuse(const std::string& key, const std::string& cause) const {
    throw Error(ErrorKind::bad_input, fmt::format("{}: {} {}", file_, path_to(key), cause));
  }

  static std::string shown(const Json& value) { return value.dump(-1, ' ', true).substr(0, 40); }

 private:
  const Json* find(const char* key);
  std::string path_to(const std::string& key) const {
    return path_.empty() ? key : path_ + "." + key;
  }

  const std::string& file_;
  const Json& json_;
  std::string path_;
  std::set<const Json*> asked_;
};

/// It takes comments, and refuses a key that is given twice. `file` is for messages.
JsonReader::Json parse_json(const std::string& file, std::string_view text);

}  // namespace outcore
