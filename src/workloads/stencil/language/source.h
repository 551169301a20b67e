/// A stencil file's text.
#pragma once

#include "support/spelling.h"
#include "support/text.h"
#include "workloads/common/program_text.h"

namespace outcore::stencil {

using workload::Place;
using workload::Source;
using workload::suggestion;

inline Source read_source(Runtime& runtime, const TextInput& text) {
  return Source::read(runtime, text, 128 << 10);
}

}  // namespace outcore::stencil
