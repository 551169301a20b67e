#include "workloads/quantum/qasm/library.h"

#include <array>
#include <cmath>
#include <numbers>

namespace outcore::quantum::qasm {
namespace {

using Angles = std::span<const double>;
using Entry = Unitary::Entry;

constexpr Entry i{0, 1};
constexpr double root_half = std::numbers::sqrt2 / 2;

Entry phase(double angle) { return std::polar(1.0, angle); }

Unitary x(Angles) { return {0, 1, 1, 0}; }
Unitary y(Angles) { return {0, -i, i, 0}; }
Unitary z(Angles) { return {1, 0, 0, -1}; }
Unitary h(Angles) { return {root_half, root_half, root_half, -root_half}; }
Unitary s(Angles) { return {1, 0, 0, i}; }
Unitary sdg(Angles) { return {1, 0, 0, -i}; }
Unitary t(Angles) { return {1, 0, 0, {root_half, root_half}}; }
Unitary tdg(Angles) { return {1, 0, 0, {root_half, -root_half}}; }
Unitary sx(Angles) { return {{0.5, 0.5}, {0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}}; }
Unitary sxdg(Angles) { return power(sx({}), -1); }
Unitary swap(Angles) { return {1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1}; }
/// The Toffoli gates with relative phases: their last control is a target here.
Unitary rccx(Angles) { return {1, 0, 0, 0, 0, 0, 0, -i, 0, 0, -1, 0, 0, i, 0, 0}; }
Unitary rc3x(Angles) { return {i, 0, 0, 0, 0, 0, 0, 1, 0, 0, -i, 0, 0, -1, 0, 0}; }

Unitary gphase(Angles a) { return {phase(a[0])}; }
Unitary p(Angles a) { return {1, 0, 0, phase(a[0])}; }
Unitary rz(Angles a) { return {phase(-a[0] / 2), 0, 0, phase(a[0] / 2)}; }

Unitary u(Angles a) {
  const double cosine = std::cos(a[0] / 2);
  const double sine = std::sin(a[0] / 2);
  const Entry phi = phase(a[1]);
  const Entry lambda = phase(a[2]);
  return {cosine, -sine * lambda, sine * phi, cosine * phi * lambda};
}

Unitary u2(Angles a) { return u(std::array{std::numbers::pi / 2, a[0], a[1]}); }
Unitary ry(Angles a) { return u(std::array{a[0], 0.0, 0.0}); }

Unitary phased_u(Angles a) {
  Unitary matrix = u(a);
  for (Entry& entry : matrix.entries) entry *= phase(a[3]);
  return matrix;
}

Unitary rx(Angles a) {
  const Entry stay = std::cos(a[0] / 2);
  const Entry flip = -i * std::sin(a[0] / 2);
  return {stay, flip, flip, stay};
}

Unitary rxx(Angles a) {
  const Entry stay = std::cos(a[0] / 2);
  const Entry flip = -i * std::sin(a[0] / 2);
  return {stay, 0, 0, flip, 0, stay, flip, 0, 0, flip, stay, 0, flip, 0, 0, stay};
}

Unitary rzz(Angles a) {
  const Entry odd = phase(a[0] / 2);
  const Entry even = std::conj(odd);
  return {even, 0, 0, 0, 0, odd, 0, 0, 0, 0, odd, 0, 0, 0, 0, even};
}

constexpr LibraryGate gates[] = {
    {"id", 0, 0, 1, nullptr},    {"u0", 1, 0, 1, nullptr}, {"delay", 1, 0, 1, nullptr},
    {"gphase", 1, 0, 0, gphase}, {"x", 0, 0, 1, x},        {"cx", 0, 1, 1, x},
    {"ccx", 0, 2, 1, x},         {"c3x", 0, 3, 1, x},      {"c4x", 0, 4, 1, x},
    {"y", 0, 0, 1, y},           {"cy", 0, 1, 1, y},       {"z", 0, 0, 1, z},
    {"cz", 0, 1, 1, z},          {"h", 0, 0, 1, h},        {"ch", 0, 1, 1, h},
    {"s", 0, 0, 1, s},           {"sdg", 0, 0, 1, sdg},    {"t", 0, 0, 1, t},
    {"tdg", 0, 0, 1, tdg},       {"sx", 0, 0, 1, sx},      {"csx", 0, 1, 1, sx},
    {"c3sqrtx", 0, 3, 1, sx},    {"sxdg", 0, 0, 1, sxdg},  {"swap", 0, 0, 2, swap},
    {"cswap", 0, 1, 2, swap},    {"rccx", 0, 1, 2, rccx},  {"rc3x", 0, 2, 2, rc3x},
    {"p", 1, 0, 1, p},           {"phase", 1, 0, 1, p},    {"u1", 1, 0, 1, p},
    {"cp", 1, 1, 1, p},          {"cphase", 1, 1, 1, p},   {"cu1", 1, 1, 1, p},
    {"rx", 1, 0, 1, rx},         {"crx", 1, 1, 1, rx},     {"ry", 1, 0, 1, ry},
    {"cry", 1, 1, 1, ry},        {"rz", 1, 0, 1, rz},      {"crz", 1, 1, 1, rz},
    {"rxx", 1, 0, 2, rxx},       {"rzz", 1, 0, 2, rzz},    {"u2", 2, 0, 1, u2},
    {"u", 3, 0, 1, u},           {"u3", 3, 0, 1, u},       {"cu3", 3, 1, 1, u},
    {"cu", 4, 1, 1, phased_u},
};

}  // namespace

std::span<const LibraryGate> library() { return gates; }

}  // namespace outcore::quantum::qasm
