/// A stencil file's text.
#pragma once

#include "workloads/common/source.h"
#include "workloads/common/spelling.h"
#include "workloads/common/text.h"

namespace outcore::stencil {

using workload::lowered;
using workload::Place;
using workload::Source;
using workload::suggestion;

inline Source read_source(Runtime& runtime, const std::filesystem::path& path) {
  return Source::read(runtime, path, 128 << 10);
}

}  // namespace outcore::stencil
