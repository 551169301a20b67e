#pragma once

#include <string>

namespace outcore {

/// Throws unless all launched ranks give the same text. It has a line for each option.
void require_same_job(const std::string& job);

}  // namespace outcore
