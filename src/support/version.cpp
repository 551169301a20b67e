#include "outcore/runtime.h"

namespace outcore {

std::string_view version() { return OUTCORE_VERSION; }

}  // namespace outcore
