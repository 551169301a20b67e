/// Numbers on a line of text.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "io/text/line_reader.h"

namespace outcore {

/// Whether `text` is written as a number, be it NaN or out of range.
bool is_number(std::string_view text);
/// Its value, or NaN if it is none or is out of range.
double number_or_nan(std::string_view text);
/// Whether `text` starts with what a spreadsheet shows for a formula that failed, such as `#N/A`.
bool is_spreadsheet_error(std::string_view text);
/// Also one that is written as 3.0 or 3e0, if that is exact.
std::optional<std::int64_t> whole_number(std::string_view text);
/// The same, or an error in which `what` names the field.
std::int64_t read_integer(const LinePlace& place, std::string_view text, std::string_view what);
/// A finite number, in C or Fortran notation. A `length` may be +∞ too.
double read_real(const LinePlace& place, std::string_view text, bool length);

/// The fields of a line. Errors name that line.
class Fields {
 public:
  /// Fields are separated by blanks, tabs or semicolons; a `%` or `#` starts a comment.
  Fields(const LinePlace& place, std::string_view line);

  std::size_t size() const { return size_; }
  std::string_view operator[](std::size_t i) const { return fields_[i]; }

  /// Throws unless there are `count` fields, which `layout` names. Commas separate fields too where
  /// that alone gives the count, so that none can be a decimal comma.
  void expect(std::size_t count, std::string_view layout);

  std::int64_t integer(std::size_t i, std::string_view what) const {
    return read_integer(place_, fields_[i], what);
  }
  double real(std::size_t i, bool length = false) const {
    return read_real(place_, fields_[i], length);
  }
  [[noreturn]] void refuse(const std::string& cause) const { place_.refuse(cause); }

 private:
  void split(bool at_commas);

  LinePlace place_;
  std::string_view line_;
  std::array<std::string_view, 6> fields_;
  std::size_t size_ = 0;  ///< May exceed what `fields_` holds.
};

}  // namespace outcore
