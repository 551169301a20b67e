/// A stencil file's text.
#pragma once

#include "support/text.h"
#include "workloads/common/program_text.h"
#include "workloads/common/spelling.h"

namespace outcore::stencil {

using workload::Place;
using workload::SourceText;
using workload::suggestion;

inline SourceText read_source(Runtime& runtime, const TextInput& text) {
  return SourceText::read(runtime, text, 128 << 10);
}

}  // namespace outcore::stencil
