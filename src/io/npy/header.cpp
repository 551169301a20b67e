#include "io/npy/header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <vector>

#include "machine/machine.h"
#include "support/text.h"

namespace outcore {
namespace {

constexpr std::uint64_t longest_header = 64 * kib;
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

[[noreturn]] void refuse(const std::string& file, const std::string& cause) {
  throw Error(ErrorKind::bad_input, file + ": " + cause);
}

/// Reads the Python dictionary literal in a header.
class Dictionary {
 public:
  Dictionary(const std::string& file, std::string_view text, std::uint64_t offset)
      : file_(file), rest_(text), end_offset_(offset + text.size()) {
    expect("{");
    while (!accept("}")) {
      read_entry();
      if (accept(",")) continue;
      expect("}");
      break;
    }
    if (!descr || !fortran_order || !shape) {
      refuse(file_, "the .npy header lacks one of 'descr', 'fortran_order' and 'shape'");
    }
  }

  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<std::vector<Index>> shape;

 private:
  void read_entry() {
    const std::string_view key = quoted();
    expect(":");
    if (key == "descr") {
      if (accept("[")) refuse(file_, "it holds records (a structured dtype), not numbers");
      descr = quoted();
    } else if (key == "fortran_order") {
      fortran_order = accept("True");
      if (!*fortran_order) expect("False");
    } else if (key == "shape") {
      shape = tuple();
    } else {
      fail("one of 'descr', 'fortran_order' and 'shape'");
    }
  }

  std::vector<Index> tuple() {
    std::vector<Index> values;
    expect("(");
    while (!accept(")")) {
      Index value = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
      if (error != std::errc{} || value < 0) fail("a size from 0 to 2^63");
      rest_ = {end, rest_.end()};
      values.push_back(value);
      accept("L");  // Python 2 wrote long integers so.
      if (accept(",")) continue;
      expect(")");
      break;
    }
    return values;
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) fail("a quoted string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  [[noreturn]] void fail(const std::string& wanted) const {
    refuse(file_, fmt::format("byte {}: the .npy header is damaged: expected {}",
                              end_offset_ - rest_.size(), wanted));
  }

  const std::string& file_;
  std::string_view rest_;
  std::uint64_t end_offset_;
};

ElementType parse_type(const std::string& file, std::string_view descr) {
  std::string_view code = descr;
  const char order = code.find_first_of("<>|=") == 0 ? code.front() : '\0';
  if (order != '\0') code.remove_prefix(1);
  if (code.starts_with('O')) {
    refuse(file, "it holds pickled Python objects, which are never loaded; save a numeric array");
  }
  constexpr std::array<std::string_view, 14> known{"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                                   "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
  if (std::find(known.begin(), known.end(), code) == known.end()) {
    refuse(file, fmt::format("the dtype {} is not supported: use integers, or real or complex "
                             "numbers of at most double precision",
                             quote(descr)));
  }
  return {static_cast<ElementType::Kind>(code.front()), std::stoi(std::string(code.substr(1))),
          (order == '<' || order == '>') && order != native_order};
}

/// Returns the dictionary's text, and sets `offset` to where it starts.
std::string read_text(const std::string& file,
                      const std::function<bool(std::span<std::byte>)>& next,
                      std::uint64_t& offset) {
  const auto bytes = [&](std::uint64_t count) {
    std::string text(count, '\0');
    if (!next(std::as_writable_bytes(std::span(text)))) {
      refuse(file, "truncated: the file ends inside its .npy header");
    }
    return text;
  };
  const std::string start = bytes(npy_magic.size() + 2);
  if (!start.starts_with(npy_magic)) refuse(file, "it is not a .npy file");
  const int major = static_cast<unsigned char>(start[npy_magic.size()]);
  if (major < 1 || major > 3) {
    refuse(file, fmt::format(".npy version {} is not supported, only 1 to 3", major));
  }
  const std::string field = bytes(major == 1 ? 2 : 4);
  std::uint64_t length = 0;
  for (auto byte = field.rbegin(); byte != field.rend(); ++byte) {
    length = length << 8U | static_cast<unsigned char>(*byte);
  }
  if (length > longest_header) {
    refuse(file,
           fmt::format("the .npy header claims {} bytes; the limit is {}", length, longest_header));
  }
  offset = npy_magic.size() + 2 + field.size();
  return bytes(length);
}

}  // namespace

bool starts_as_npy(const File& file) {
  std::string start(npy_magic.size(), '\0');
  start.resize(file.read(0, std::as_writable_bytes(std::span(start))));
  if (start == npy_magic) return true;
  if (start.empty()) refuse(file.name(), "the file is empty");
  if (npy_magic.starts_with(start))
    refuse(file.name(), "truncated: it ends inside its .npy header");
  if (start.starts_with("PK\3\4")) {
    refuse(file.name(), "it is a ZIP archive, such as .npz; save the one array as .npy");
  }
  if (start.starts_with('\x80')) {
    refuse(file.name(), "it is a Python pickle, which is never loaded; use numpy.save");
  }
  return false;
}

std::shared_ptr<ArraySource> npy_source(const std::shared_ptr<File>& file) {
  const RawArray array = read_npy_array(*file);
  file->drop_pages(0, 0);
  file->go_direct();
  return raw_source(file->name(), file, array);
}

RawArray read_npy_array(const File& file) {
  std::uint64_t offset = 0;
  return read_npy_array(file.name(), file.size(), [&](std::span<std::byte> to) {
    return file.read(std::exchange(offset, offset + to.size()), to) == to.size();
  });
}

RawArray read_npy_array(const std::string& name, std::uint64_t bytes,
                        const std::function<bool(std::span<std::byte>)>& next) {
  std::uint64_t offset = 0;
  const std::string text = read_text(name, next, offset);
  const Dictionary dictionary(name, text, offset);
  RawArray array{parse_type(name, *dictionary.descr), *dictionary.fortran_order, *dictionary.shape,
                 offset + text.size()};

  const std::uint64_t held = bytes - std::min(bytes, array.data_offset);
  auto claimed = static_cast<std::uint64_t>(array.type.bytes);
  bool overflows = false;
  for (const Index size : array.shape) overflows |= __builtin_mul_overflow(claimed, size, &claimed);
  if (overflows || claimed > held) {
    refuse(name, fmt::format("truncated: the header claims shape ({}), which takes {} bytes, but "
                             "the file holds only {} bytes of data",
                             fmt::join(array.shape, ", "),
                             overflows ? "over 2^64" : std::to_string(claimed), held));
  }
  return array;
}

std::string format_npy_header(Scalar scalar, const std::vector<Index>& shape) {
  return format_npy_header(static_cast<char>(element_type_of(scalar).kind), bytes_of(scalar),
                           shape);
}

std::string format_npy_header(char kind, std::uint64_t bytes, const std::vector<Index>& shape) {
  constexpr std::size_t prefix = 10;
  const std::string dictionary =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  kind == 'S' ? '|' : native_order, kind, bytes, fmt::join(shape, ", "),
                  shape.size() == 1 ? "," : "");
  const std::size_t length = round_up(prefix + dictionary.size() + 1, 128) - prefix;
  return fmt::format("{}{}{}{}{}{:<{}}\n", npy_magic, '\1', '\0', static_cast<char>(length),
                     static_cast<char>(length >> 8U), dictionary, length - 1);
}

}  // namespace outcore
