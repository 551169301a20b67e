#include "io/zarr/document.h"

#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/text.h"
#include "support/units.h"

namespace outcore {
namespace {

using JsonKind = JsonValue::Kind;

/// Python writes NaN and Infinity bare, which JSON does not allow. This puts them in quotes.
std::string with_quoted_constants(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  for (std::size_t at = 0, length = 1; at < text.size(); at += length) {
    length = in_string && text[at] == '\\' ? 2 : 1;
    in_string ^= text[at] == '"';
    bool is_constant = false;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !text.substr(at).starts_with(word)) continue;
      is_constant = true;
      length = word.size();
    }
    quoted.append(is_constant, '"').append(text.substr(at, length)).append(is_constant, '"');
  }
  return quoted;
}

/// Takes the parser's events, whose names the library sets.
class TreeBuilder {
 public:
  TreeBuilder(const JsonNode& root, const JsonNode::Keeps& keeps) : root_(root), keeps_(keeps) {}

  JsonValue take() { return std::move(open_[0].items.at(0)); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add({JsonKind::boolean, value ? 1.0L : 0.0L}); }
  bool number_integer(long double value) { return add({JsonKind::integer, value}); }
  bool number_unsigned(long double value) { return add({JsonKind::integer, value}); }
  bool number_float(double value, const std::string& /*text*/) {
    return add({JsonKind::real, value});
  }
  bool string(std::string& text) { return add({JsonKind::text, 0, std::move(text)}); }
  bool binary(nlohmann::json::binary_t& /*bytes*/) { return add({}); }
  bool start_object(std::size_t /*count*/) { return start(JsonKind::object); }
  bool start_array(std::size_t /*count*/) { return start(JsonKind::list); }
  bool end_object() { return end_array(); }
  bool end_array() {
    JsonValue done = std::move(open_.back());
    open_.pop_back();
    key_ = done.key;
    return add(std::move(done));
  }
  bool key(std::string& text) {
    key_ = std::move(text);
    if (dropped_depth_ == 0 && !keeps_(open_.back().key, key_)) dropped_depth_ = open_.size();
    return true;
  }
  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                   const std::exception& error) {
    const std::string_view cause = error.what();
    root_.refuse("is not JSON: " + without_controls(cause.substr(cause.find(' ') + 1, 200)));
  }

 private:
  bool start(JsonKind kind) {
    if (open_.size() > 64) root_.refuse("is nested too deeply");
    open_.push_back({.kind = kind, .key = std::exchange(key_, {})});
    return true;
  }
  bool add(JsonValue value) {
    value.key = std::exchange(key_, {});
    if (dropped_depth_ == 0) {
      if (++values_ > 4096) root_.refuse("holds too many values");
      open_.back().items.push_back(std::move(value));
    }
    if (dropped_depth_ == open_.size()) dropped_depth_ = 0;
    return true;
  }

  const JsonNode& root_;
  const JsonNode::Keeps& keeps_;
  std::vector<JsonValue> open_{1};  ///< The first takes the root.
  std::string key_;
  std::size_t dropped_depth_ = 0;  ///< Of the object whose present member is not kept, or 0.
  int values_ = 0;
};

}  // namespace

JsonNode::JsonNode(const File& file, const Keeps& keeps) : file_(file.name()) {
  if (file.size() > 16 * mib) refuse("is larger than 16 MiB");
  std::string text(file.size(), '\0');
  text.resize(file.read(0, std::as_writable_bytes(std::span(text))));
  TreeBuilder builder(*this, keeps);
  nlohmann::json::sax_parse(with_quoted_constants(text), &builder);
  value_ = std::make_shared<const JsonValue>(builder.take());
}

bool JsonNode::is_empty() const {
  return kind() == JsonKind::null || (kind() >= JsonKind::list && value_->items.empty());
}

std::string JsonNode::shown() const {
  if (kind() == JsonKind::text) return quote(text());
  if (kind() == JsonKind::null) return "null";
  if (kind() == JsonKind::boolean) return value_->number != 0 ? "true" : "false";
  if (kind() == JsonKind::object) return find("name") ? (*this)["name"].shown() : "an object";
  if (kind() != JsonKind::list) return fmt::format("{}", static_cast<double>(value_->number));
  std::vector<std::string> items;
  for (const JsonNode& item : list()) items.push_back(item.shown());
  return fmt::format("[{}]", fmt::join(items, ", ")).substr(0, 80);
}

std::vector<JsonNode> JsonNode::members() const {
  if (kind() != JsonKind::object) refuse_value("a JSON object");
  std::vector<JsonNode> all;
  for (const JsonValue& item : value_->items)
    all.push_back(child(item, path_.empty() ? item.key : path_ + "." + item.key));
  return all;
}

std::optional<JsonNode> JsonNode::find(const std::string& key) const {
  if (kind() != JsonKind::object) refuse_value("a JSON object");
  // Of a key that is given twice, Python takes the last.
  const auto found =
      std::ranges::find(value_->items.rbegin(), value_->items.rend(), key, &JsonValue::key);
  if (found == value_->items.rend() || found->kind == JsonKind::null) return std::nullopt;
  return child(*found, path_.empty() ? key : path_ + "." + key);
}

JsonNode JsonNode::operator[](const std::string& key) const {
  if (std::optional<JsonNode> found = find(key)) return *std::move(found);
  refuse("lacks " + key);
}

bool JsonNode::chooses(const std::string& key, std::string_view first,
                       std::string_view second) const {
  const std::optional<JsonNode> found = find(key);
  if (found && found->text() != first && found->text() != second)
    found->refuse_value(fmt::format("{} or {}", quote(first), quote(second)));
  return found && found->text() == second;
}

std::vector<JsonNode> JsonNode::list() const {
  if (kind() != JsonKind::list) refuse_value("a list");
  std::vector<JsonNode> items;
  for (const JsonValue& item : value_->items)
    items.push_back(child(item, fmt::format("{}[{}]", path_, items.size())));
  return items;
}

std::vector<JsonNode> JsonNode::one_or_many() const {
  return kind() == JsonKind::list ? list() : std::vector{*this};
}

const std::string& JsonNode::text() const {
  if (kind() != JsonKind::text) refuse_value("text");
  return value_->text;
}

std::optional<long double> JsonNode::number() const {
  if (kind() > JsonKind::null && kind() < JsonKind::text) return value_->number;
  if (value_->text == "NaN") return NAN;
  if (value_->text == "Infinity") return HUGE_VAL;
  if (value_->text == "-Infinity") return -HUGE_VAL;
  return std::nullopt;
}

Index JsonNode::count() const {
  if (kind() != JsonKind::integer || value_->number < 0 || value_->number > 0x1p62)
    refuse_value("a whole number from 0 to 2^62");
  return static_cast<Index>(value_->number);
}

std::vector<Index> JsonNode::counts() const {
  std::vector<Index> numbers;
  for (const JsonNode& item : list()) numbers.push_back(item.count());
  return numbers;
}

std::string JsonNode::name() const {
  return kind() == JsonKind::text ? text() : (*this)["name"].text();
}

JsonNode JsonNode::configuration() const {
  static const JsonValue none{JsonKind::object};
  return (kind() == JsonKind::text ? std::nullopt : find("configuration"))
      .value_or(child(none, path_));
}

void JsonNode::refuse(const std::string& cause) const {
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: {} {}", file_, path_.empty() ? "it" : path_, cause));
}

void JsonNode::refuse_value(const std::string& wanted) const {
  refuse(fmt::format("is {}, but must be {}", shown(), wanted));
}

JsonNode JsonNode::child(const JsonValue& value, std::string path) const {
  JsonNode node = *this;
  node.value_ = {value_, &value};
  node.path_ = std::move(path);
  return node;
}

}  // namespace outcore
