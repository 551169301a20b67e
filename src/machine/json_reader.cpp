#include "machine/json_reader.h"

#include <map>
#include <tuple>

namespace outcore {
namespace {

constexpr int most_depth = 8;
/// An object's keys are searched one by one.
constexpr std::size_t most_keys = 64;

std::string folded(std::string key) {
  for (char& c : key) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return key;
}

bool ends_in_decimal_comma(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t comma = text.find_last_not_of(digits);
  return comma > 0 && comma < text.size() - 1 && text[comma] == ',' &&
         digits.find(text[comma - 1]) != std::string_view::npos;
}

}  // namespace

const JsonReader::Json* JsonReader::find(const char* key) {
  for (const auto& [name, value] : json_.items()) {
    if (folded(name) == key) return *asked_.insert(&value).first;
  }
  return nullptr;
}

JsonReader::Json parse_json(const std::string& file, std::string_view text) {
  using Parsed = JsonReader::Json;
  using Event = Parsed::parse_event_t;
  const auto fault = [&](const std::string& cause) {
    return Error(ErrorKind::bad_input, file + ": " + cause);
  };
  std::map<int, std::set<std::string>> keys;  // Of the open object at each depth.
  std::string last_key = "a value";
  // It keeps nothing that is complete: with a callback, the parser searches a list after each item.
  const auto check = [&](int depth, Event event, const Parsed& value) {
    if (depth > most_depth) throw fault(fmt::format("it is nested more than {} deep", most_depth));
    if (event == Event::object_start) keys[depth + 1].clear();
    if (event != Event::key) return event == Event::object_start || event == Event::array_start;
    last_key = JsonReader::shown(value);
    if (!keys[depth].insert(folded(value.get<std::string>())).second) {
      throw fault(last_key + " is given twice in one object");
    }
    if (keys[depth].size() <= most_keys) return true;
    throw fault(fmt::format("an object has more than {} keys", most_keys));
  };
  try {
    std::ignore = Parsed::parse(text, check, true, true);
    return Parsed::parse(text, nullptr, true, true);
  } catch (const Parsed::out_of_range&) {
    throw fault(last_key + " is too large a number");
  } catch (const Parsed::parse_error& failure) {
    if (ends_in_decimal_comma(text.substr(0, failure.byte))) {
      throw fault(last_key + " has a comma: write a decimal comma as a point");
    }
    const std::string what = failure.what();
    throw fault("not valid JSON: " + what.substr(what.find(']') + 2, 300));
  }
}

}  // namespace outcore
