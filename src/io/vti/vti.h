/// VTK's XML format for image data, with raw appended arrays.
#pragma once

#include <string>
#include <string_view>

#include "outcore/array_file.h"

namespace outcore {

/// After the header come the members, each as its bytes' count in 64 bits and then its values.
/// VTK's x is the last axis.
std::string format_vti_header(const ArrayOutput::Contents& contents);
constexpr std::string_view vti_footer = "\n</AppendedData>\n</VTKFile>\n";

}  // namespace outcore
