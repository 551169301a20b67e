#pragma once

#include <vector>

#include "workloads/common/scanner.h"
#include "workloads/stencil/language/source.h"

namespace outcore::stencil {

using workload::Token;

/// The last token is the file's end. Spellings may point into `source`.
std::vector<Token> tokens_of(const SourceText& source);

}  // namespace outcore::stencil
