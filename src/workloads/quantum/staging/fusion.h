/// Gates multiplied into fewer.
#pragma once

#include "workloads/quantum/staging/gate.h"

namespace outcore::quantum {

/// Before staging: multiplies out each run of gates on one qubit or one pair. That finds the
/// diagonal gates which were written with CX, and keeps a pair's block within one sweep.
std::vector<Gate> merge_runs(std::vector<Gate> gates);

/// Within a sweep, whose words the gates are over: joins any two that can be brought together, if
/// the product is cheaper to apply.
std::vector<Gate> fuse(std::vector<Gate> gates);

/// The time to apply it, in multiply-adds of complex numbers for each amplitude.
double cost_of(const Roles& roles);

}  // namespace outcore::quantum
