#include "io/zarr/metadata.h"

#include <fmt/ranges.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "io/element_type.h"
#include "support/parts.h"
#include "support/text.h"
#include "support/units.h"

namespace outcore {
namespace {

using Json = nlohmann::ordered_json;

constexpr bool is_little_endian = std::endian::native == std::endian::little;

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

/// A value in a document, which knows its place for messages.
class Node {
 public:
  /// None if there is no such file.
  static std::optional<Node> read(const OpenZarrFile& open, const std::string& name) {
    const std::optional<File> file = open(name);
    if (!file) return std::nullopt;
    Node root(file->name());
    if (file->size() > 16 * mib) root.refuse("is larger than 16 MiB");
    std::string text(file->size(), '\0');
    text.resize(file->read(0, std::as_writable_bytes(std::span(text))));
    const auto keep = [&](int depth, Json::parse_event_t event, const Json& value) {
      if (depth > 64) root.refuse("is nested too deeply");
      return event != Json::parse_event_t::key || value != "consolidated_metadata";
    };
    try {
      root.json_ = std::make_shared<const Json>(Json::parse(with_quoted_constants(text), keep));
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      root.refuse("is not JSON: " + without_controls(cause.substr(cause.find(' ') + 1, 200)));
    }
    return root;
  }

  const Json& json() const { return *json_; }
  /// Null counts as absent.
  std::optional<Node> find(const std::string& key) const {
    if (!json_->is_object()) refuse("must be a JSON object");
    const auto found = json_->find(key);
    if (found == json_->end() || found->is_null()) return std::nullopt;
    return child(*found, path_.empty() ? key : path_ + "." + key);
  }
  Node operator[](const std::string& key) const {
    if (std::optional<Node> found = find(key)) return *std::move(found);
    refuse("lacks " + key);
  }
  std::vector<Node> list() const {
    if (!json_->is_array()) refuse_value("a list");
    std::vector<Node> items;
    for (const Json& item : *json_)
      items.push_back(child(item, fmt::format("{}[{}]", path_, items.size())));
    return items;
  }
  const std::string& text() const {
    if (!json_->is_string()) refuse_value("text");
    return json_->get_ref<const std::string&>();
  }
  Index count() const {
    if (!json_->is_number_unsigned() || json_->get<Index>() < 0) refuse_value("a whole number");
    return json_->get<Index>();
  }
  std::vector<Index> counts() const {
    std::vector<Index> numbers;
    for (const Node& item : list()) numbers.push_back(item.count());
    return numbers;
  }
  /// Whether `key` has the second of the two values that it may have. The first is its default.
  bool chooses(const std::string& key, std::string_view first, std::string_view second) const {
    const std::optional<Node> found = find(key);
    if (found && found->text() != first && found->text() != second)
      found->refuse_value(fmt::format("{} or {}", quote(first), quote(second)));
    return found && found->text() == second;
  }
  /// Version 3 gives its codecs, grids and so on as a name, or as a name and a configuration.
  std::string name() const { return json_->is_string() ? text() : (*this)["name"].text(); }
  Node configuration() const {
    static const Json none = Json::object();
    return (json_->is_string() ? std::nullopt : find("configuration")).value_or(child(none, path_));
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: {} {}", file_, path_.empty() ? "it" : path_, cause));
  }
  [[noreturn]] void refuse_value(const std::string& wanted) const {
    refuse(fmt::format("is {}, but must be {}", json_->dump(-1, ' ', true).substr(0, 60), wanted));
  }

 private:
  explicit Node(std::string file) : file_(std::move(file)) {}
  Node child(const Json& json, std::string path) const {
    Node node(file_);
    node.json_ = {json_, &json};
    node.path_ = std::move(path);
    return node;
  }

  std::string file_;
  std::string path_;
  std::shared_ptr<const Json> json_;
};

std::optional<long double> number_in(const Json& json) {
  if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
  if (json.is_number_unsigned()) return json.get<std::uint64_t>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json == "NaN") return NAN;
  if (json == "Infinity" || json == "-Infinity") return json == "Infinity" ? HUGE_VAL : -HUGE_VAL;
  return std::nullopt;
}

std::uint64_t bits_of_half(double value) {
  const double size = std::abs(value);
  const int exponent = size > 0 && size < 65520 ? std::max(std::ilogb(size), -14) : -14;
  const double bits = std::isnan(size) ? 0x7e00
                      : size >= 65520
                          ? 0x7c00
                          : (exponent + 14) * 1024 + std::rint(std::ldexp(size, 10 - exponent));
  return static_cast<std::uint64_t>(bits) | (std::signbit(value) ? 0x8000U : 0);
}

/// Of a number that is not complex.
std::uint64_t bits_of(const Node& node, Scalar scalar) {
  const ElementType type = element_type_of(scalar);
  if (node.json().is_string() && node.text().starts_with("0x")) {
    std::uint64_t bits = 0;
    const char* end = node.text().data() + node.text().size();
    const auto [stop, error] = std::from_chars(node.text().data() + 2, end, bits, 16);
    if (stop == end && error == std::errc()) return bits;
  }
  const std::optional<long double> number = number_in(node.json());
  if (!number) node.refuse_value("a number");
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(*number));
  if (scalar == Scalar::float64) return std::bit_cast<std::uint64_t>(static_cast<double>(*number));
  if (scalar == Scalar::float32) return single;
  if (scalar == Scalar::bfloat16) return (single + 0x7fffU + (single >> 16U & 1U)) >> 16U;
  if (scalar == Scalar::float16) return bits_of_half(static_cast<double>(*number));
  const long double values = scalar == Scalar::boolean ? 2 : std::ldexp(1.0L, 8 * type.bytes);
  const long double least = type.kind == ElementType::Kind::integer ? -values / 2 : 0;
  if (!(*number >= least && *number < least + values && *number == std::floor(*number)))
    node.refuse_value(fmt::format("of the type {}", name_of(scalar)));
  return static_cast<std::uint64_t>(*number < 0 ? *number + values : *number);
}

std::array<std::byte, 16> fill_of(const std::optional<Node>& node, Scalar scalar) {
  std::array<std::byte, 16> fill{};
  if (!node) return fill;
  const std::vector<Node> parts =
      is_complex(scalar) && node->json().is_array() ? node->list() : std::vector{*node};
  if (parts.size() > 2) node->refuse_value("a complex number");
  const Scalar real = is_complex(scalar) ? scalar_of(precision_of(scalar), false) : scalar;
  const std::uint64_t bytes = bytes_of(real);
  for (std::size_t n = 0; n < parts.size(); ++n) {
    const auto bits = std::bit_cast<std::array<std::byte, 8>>(bits_of(parts[n], real));
    std::memcpy(&fill[n * bytes], &bits[is_little_endian ? 0 : 8 - bytes], bytes);
  }
  return fill;
}

/// In version 3, xarray writes a real `_FillValue` as the Base64 of a little-endian double.
std::optional<long double> number_in_base64(const Json& json) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string text = json.is_string() ? json.get<std::string>() : "";
  if (text.size() != 12 || text.find_first_not_of(digits) != 11) return std::nullopt;
  std::uint64_t bits = 0;
  for (std::size_t n = 0; n < 10; ++n) bits = bits << 6U | digits.find(text[n]);
  return std::bit_cast<double>(__builtin_bswap64(bits << 4U | digits.find(text[10]) >> 2U));
}

Attributes attributes_in(const std::optional<Node>& node) {
  Attributes attributes;
  for (const std::string key : packing_attributes) {
    const std::optional<Node> found = node ? node->find(key) : std::nullopt;
    if (!found) continue;
    Attribute& attribute = attributes[key] = {.is_integer = true};
    for (const Node& item : found->json().is_array() ? found->list() : std::vector{*found}) {
      const Json& json = item.json();
      std::optional<long double> number = key == "_Unsigned" ? std::nullopt : number_in(json);
      if (!number && key == "_FillValue") number = number_in_base64(json);
      if (!number) attribute.text = json.is_string() ? item.text() : json.dump(-1, ' ', true);
      attribute.numbers.push_back(number.value_or(0));
      attribute.is_integer = attribute.is_integer && json.is_number_integer();
    }
  }
  return attributes;
}

/// Adds one that turns bytes into bytes. Version 3 calls some of them `numcodecs.NAME`.
void add_codec(ChunkFormat& format, const Node& node, std::string_view name, const Node& settings) {
  constexpr std::array<std::pair<std::string_view, Codec::Kind>, 7> known{
      {{"zstd", Codec::Kind::zstd},
       {"blosc", Codec::Kind::blosc},
       {"gzip", Codec::Kind::deflate},
       {"zlib", Codec::Kind::deflate},
       {"shuffle", Codec::Kind::shuffle},
       {"crc32c", Codec::Kind::crc32c},
       {"fletcher32", Codec::Kind::fletcher32}}};
  const std::string_view plain = name.substr(name.starts_with("numcodecs.") ? 10 : 0);
  const auto* found = std::ranges::find(known, plain, [](const auto& each) { return each.first; });
  if (found == known.end()) {
    node.refuse(
        fmt::format("is {}, which outcore does not decode; it takes zstd, blosc, gzip, "
                    "zlib, shuffle, crc32c and fletcher32",
                    quote(name)));
  }
  if (settings.chooses("location", "end", "start")) node.refuse("must put its checksum at the end");
  if (format.codecs.size() >= 16) node.refuse("is one codec too many");
  const bool shuffles = found->second == Codec::Kind::shuffle;
  const std::optional<Node> unit = settings.find(shuffles ? "elementsize" : "blocksize");
  format.codecs.push_back({found->second, unit       ? static_cast<std::uint64_t>(unit->count())
                                          : shuffles ? 4
                                                     : 0});
}

/// Finds the type that `spell` spells as `node` does.
template <class Spell>
Scalar scalar_named(const Node& node, const Spell& spell) {
  for (std::size_t n = 0; n <= index(Scalar::bfloat16); ++n) {
    if (node.json().is_string() && spell(static_cast<Scalar>(n))) return static_cast<Scalar>(n);
  }
  node.refuse_value("bool, an integer, or a real or complex number of at most double precision");
}

ZarrArray read_version_2(const Node& root, const std::optional<Node>& attributes) {
  ZarrArray array;
  ChunkFormat& format = array.format = {root["shape"].counts(), root["chunks"].counts()};
  const Node dtype = root["dtype"];
  format.scalar = scalar_named(dtype, [&](Scalar scalar) {
    const ElementType type = element_type_of(scalar);
    return dtype.text().find_first_of("<>|") == 0 &&
           dtype.text().substr(1) == fmt::format("{}{}", static_cast<char>(type.kind), type.bytes);
  });
  format.is_swapped = dtype.text()[0] == (is_little_endian ? '>' : '<');
  if (root.chooses("order", "C", "F")) {
    for (std::size_t axis = format.shape.size(); axis-- > 0;) format.order.push_back(axis);
  }
  std::vector<Node> codecs = root.find("filters") ? root["filters"].list() : std::vector<Node>{};
  if (const auto compressor = root.find("compressor")) codecs.push_back(*compressor);
  for (const Node& codec : codecs) add_codec(format, codec, codec["id"].text(), codec);
  const std::optional<Node> fill = root.find("fill_value");
  format.fill = fill_of(fill, format.scalar);
  array.keys = {false, root.chooses("dimension_separator", ".", "/") ? '/' : '.'};
  array.attributes = attributes_in(attributes);
  // xarray and netCDF keep their `_FillValue` as the array's fill value.
  if (fill && attributes && attributes->find("_ARRAY_DIMENSIONS")) {
    if (const auto number = number_in(fill->json()))
      array.attributes.try_emplace("_FillValue", Attribute{{*number}});
  }
  return array;
}

bool swaps_bytes(const Node& codec) {
  return codec.configuration().chooses("endian", "little", "big") == is_little_endian;
}

void add_transposition(ChunkFormat& format, const Node& node) {
  const std::vector<Index> axes = node.counts();
  std::vector<Index> all(format.shape.size());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(axes, all)) node.refuse_value("an order of all the axes");
  std::vector<std::size_t> order;
  for (const Index axis : axes) order.push_back(format.order.empty() ? axis : format.order[axis]);
  format.order = std::move(order);
}

/// Any transpositions, then `bytes`, and then the codecs of bytes.
void add_codecs(ChunkFormat& format, const Node& codecs) {
  bool has_bytes = false;
  for (const Node& codec : codecs.list()) {
    const std::string name = codec.name();
    if (name == "sharding_indexed")
      codec.refuse("makes shards, and must then be the only codec, and not nested");
    if (!has_bytes && name == "transpose") {
      add_transposition(format, codec.configuration()["order"]);
    } else if (!has_bytes && name == "bytes") {
      has_bytes = true;
      format.is_swapped = swaps_bytes(codec);
    } else {
      add_codec(format, codec, name, codec.configuration());
      if (!has_bytes) break;
    }
  }
  if (!has_bytes) codecs.refuse("must have \"bytes\" before any compressor");
}

/// Makes the chunks of `format` those inside a shard.
Shards read_shards(ChunkFormat& format, const Node& settings) {
  const Node inner = settings["chunk_shape"];
  Shards shards{std::exchange(format.chunk, inner.counts())};
  bool divides = shards.chunks.size() == format.chunk.size();
  for (std::size_t a = 0; divides && a < format.chunk.size(); ++a) {
    divides =
        format.chunk[a] > 0 && shards.chunks[a] > 0 && shards.chunks[a] % format.chunk[a] == 0;
    if (divides) shards.chunks[a] /= format.chunk[a];
  }
  if (!divides) inner.refuse_value("a shape that divides the shards'");
  add_codecs(format, settings["codecs"]);
  const std::vector<Node> codecs = settings["index_codecs"].list();
  shards.index_has_checksum = codecs.size() == 2 && codecs[1].name() == "crc32c";
  if (codecs.size() != (shards.index_has_checksum ? 2 : 1) || codecs[0].name() != "bytes")
    settings["index_codecs"].refuse_value("bytes, and perhaps crc32c");
  shards.index_is_swapped = swaps_bytes(codecs[0]);
  shards.index_is_first = settings.chooses("index_location", "end", "start");
  return shards;
}

/// The specification has a reader refuse what it does not know, as that may change the meaning.
void refuse_extensions(const Node& root) {
  constexpr std::array<std::string_view, 10> known{
      "zarr_format",        "node_type",  "shape",  "data_type",  "chunk_grid",
      "chunk_key_encoding", "fill_value", "codecs", "attributes", "dimension_names"};
  for (const auto& [key, value] : root.json().items()) {
    const bool is_optional = value.contains("must_understand") && value["must_understand"] == false;
    if (std::ranges::count(known, key) == 0 && !value.empty() && !is_optional)
      root.refuse(fmt::format("has {}, which outcore does not understand", quote(key)));
  }
}

ZarrArray read_version_3(const Node& root) {
  const Node grid = root["chunk_grid"];
  const Node keys = root["chunk_key_encoding"];
  const Node type = root["data_type"];
  refuse_extensions(root);
  if (grid.name() != "regular")
    grid.refuse(fmt::format("is {}, but must be regular", quote(grid.name())));
  if (keys.name() != "default" && keys.name() != "v2") keys.refuse_value("default or v2");
  ZarrArray array;
  ChunkFormat& format = array.format = {
      root["shape"].counts(), grid.configuration()["chunk_shape"].counts(),
      scalar_named(type, [&](Scalar scalar) { return type.text() == name_of(scalar); })};
  const bool is_default = keys.name() == "default";
  const bool has_slashes = is_default ? !keys.configuration().chooses("separator", "/", ".")
                                      : keys.configuration().chooses("separator", ".", "/");
  array.keys = {is_default, has_slashes ? '/' : '.'};
  const std::vector<Node> codecs = root["codecs"].list();
  if (codecs.size() == 1 && codecs[0].name() == "sharding_indexed") {
    array.shards = read_shards(format, codecs[0].configuration());
  } else {
    add_codecs(format, root["codecs"]);
  }
  format.fill = fill_of(root.find("fill_value"), format.scalar);
  array.attributes = attributes_in(root.find("attributes"));
  return array;
}

std::optional<Node> read_document(const OpenZarrFile& open, const std::string& name, int version) {
  std::optional<Node> root = Node::read(open, name);
  if (root && (*root)["zarr_format"].count() != version)
    (*root)["zarr_format"].refuse_value(std::to_string(version));
  return root;
}

StoreMember::Role role_of_array(const std::filesystem::path& folder, const Node& root,
                                const std::optional<Node>& axes) {
  const bool is_coordinate = axes && axes->json() == Json::array({folder.filename().string()});
  return is_coordinate || root["shape"].list().empty() ? StoreMember::Role::auxiliary
                                                       : StoreMember::Role::data;
}

}  // namespace

std::string ChunkKeys::name_of(const std::vector<Index>& position) const {
  if (position.empty()) return has_prefix ? "c" : "0";
  const std::string between(1, separator);
  return fmt::format("{}{}", has_prefix ? "c" + between : "", fmt::join(position, between));
}

ZarrArray read_zarr_array(const std::string& name, const OpenZarrFile& open) {
  if (const auto root = read_document(open, "zarr.json", 3)) return read_version_3(*root);
  if (const auto root = read_document(open, ".zarray", 2))
    return read_version_2(*root, Node::read(open, ".zattrs"));
  throw Error(ErrorKind::bad_input,
              name + ": it has no zarr.json or .zarray, so it is no Zarr array");
}

std::optional<StoreMember::Role> read_zarr_role(const std::filesystem::path& name,
                                                const OpenZarrFile& open) {
  if (const auto root = read_document(open, "zarr.json", 3)) {
    if (root->chooses("node_type", "array", "group")) return StoreMember::Role::no_array;
    return role_of_array(name, *root, root->find("dimension_names"));
  }
  if (const auto root = read_document(open, ".zarray", 2)) {
    const std::optional<Node> attributes = Node::read(open, ".zattrs");
    return role_of_array(name, *root,
                         attributes ? attributes->find("_ARRAY_DIMENSIONS") : std::nullopt);
  }
  return open(".zgroup") ? std::optional(StoreMember::Role::no_array) : std::nullopt;
}

std::string format_zarr_array(const ArrayInfo& info, const std::vector<Index>& chunk,
                              bool is_compressed) {
  std::vector<std::string> axes;
  while (axes.size() < chunk.size()) axes.push_back(fmt::format("\"dim_{}\"", axes.size()));
  const std::string compressor = fmt::format(
      R"(,
    {{"name": "zstd", "configuration": {{"level": {}, "checksum": true}}}})",
      zstd_level);
  return fmt::format(
      R"({{
  "zarr_format": 3,
  "node_type": "array",
  "shape": [{}],
  "data_type": "{}",
  "chunk_grid": {{"name": "regular", "configuration": {{"chunk_shape": [{}]}}}},
  "chunk_key_encoding": {{"name": "default", "configuration": {{"separator": "/"}}}},
  "fill_value": {},
  "codecs": [
    {{"name": "bytes", "configuration": {{"endian": "{}"}}}}{}
  ],
  "attributes": {{}},
  "dimension_names": [{}]
}}
)",
      fmt::join(info.shape, ", "), name_of(info.scalar), fmt::join(chunk, ", "),
      is_complex(info.scalar)          ? "[0, 0]"
      : info.scalar == Scalar::boolean ? "false"
                                       : "0",
      is_little_endian ? "little" : "big", is_compressed ? compressor : "", fmt::join(axes, ", "));
}

}  // namespace outcore
