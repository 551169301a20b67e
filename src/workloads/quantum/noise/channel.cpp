#include "workloads/quantum/noise/channel.h"

#include <bit>
#include <numeric>

namespace outcore::quantum {
namespace {

constexpr double negligible = 1e-13;

/// The weight of a Pauli string in a Hermitian matrix.
double weight_in(const qasm::Unitary& matrix, Pauli pauli) {
  std::complex<double> sum = 0;
  for (Mask n = 0; n < matrix.size; ++n)
    sum += matrix(n, n ^ pauli.flips) * (size_of(n & pauli.signs) % 2 == 0 ? 1.0 : -1.0);
  for (int ys = size_of(pauli.flips & pauli.signs); ys > 0; --ys) sum *= std::complex(0.0, 1.0);
  return sum.real() / static_cast<double>(matrix.size);
}

/// The bounds on the probability are Gershgorin's, for the eigenvalues of `square`.
Channel::Operator operator_of(const qasm::Unitary& kraus, const qasm::Unitary& square) {
  Channel::Operator one{
      .matrix = kraus.entries, .is_identity = true, .least = 1, .mean = weight_in(square, {})};
  for (std::size_t row = 0; row < square.size; ++row) {
    double radius = 0;
    for (std::size_t column = 0; column < square.size; ++column) {
      radius += row == column ? 0 : std::abs(square(row, column));
      const std::complex<double> due = row == column ? kraus(0, 0) : 0;
      one.is_identity &= std::norm(kraus(row, column) - due) <= 1e-30 * one.mean;
    }
    one.least = std::clamp(square(row, row).real() - radius, 0.0, one.least);
    one.most = std::max(one.most, square(row, row).real() + radius);
  }
  for (std::complex<double>& entry : one.matrix) entry /= std::sqrt(one.mean);
  return one;
}

}  // namespace

Channel::Channel(const std::vector<qasm::Unitary>& kraus)
    : qubits(std::countr_zero(kraus[0].size)) {
  std::vector<qasm::Unitary> squares;
  for (const qasm::Unitary& each : kraus) {
    qasm::Unitary square = power(each, -1) * each;
    if (weight_in(square, {}) == 0) continue;
    operators.push_back(operator_of(each, square));
    squares.push_back(std::move(square));
  }
  const Mask side = kraus[0].size;
  for (Mask n = 1; n < side * side; ++n) {
    const Pauli pauli{n / side, n % side};
    const auto has_it = [&](const qasm::Unitary& square) {
      return std::abs(weight_in(square, pauli)) > negligible * weight_in(square, {});
    };
    if (std::ranges::none_of(squares, has_it)) continue;
    paulis.push_back(pauli);
    for (std::size_t k = 0; k < squares.size(); ++k)
      operators[k].weights.push_back(weight_in(squares[k], pauli));
  }
  std::stable_sort(operators.begin(), operators.end(),
                   [](const Operator& a, const Operator& b) { return a.least > b.least; });
  double rest = 0;
  for (const Operator& each : operators) rest += paulis.empty() ? 0 : each.mean - each.least;
  for (auto each = operators.rbegin(); each != operators.rend(); ++each)
    each->rest = std::exchange(rest, rest + each->least);
}

Index Channel::draw_blindly(Dealer& dealer, Index shots, std::vector<Outcome>& outcomes) const {
  for (Mask n = 0; n < operators.size() && shots > 0; ++n) {
    const Index taken = dealer.split(shots, operators[n].least, operators[n].rest);
    if (taken > 0) outcomes.push_back({n, taken});
    shots -= taken;
  }
  return shots;
}

std::vector<double> Channel::probabilities(const Answers& answers) const {
  std::vector<double> found;
  found.reserve(operators.size());
  for (const Operator& each : operators) {
    const double sum = std::inner_product(each.weights.begin(), each.weights.end(),
                                          answers.expectations.begin(), 0.0);
    found.push_back(std::max(each.least, each.mean + sum / answers.norm));
  }
  return found;
}

void Channel::draw_rest(Dealer& dealer, Index shots, std::vector<double> chances, double rounding,
                        std::vector<Outcome>& outcomes) const {
  const auto likeliest = static_cast<Mask>(std::ranges::max_element(chances) - chances.begin());
  // Rounding must not give a chance to an operator that would leave nothing of the state.
  for (std::size_t n = 0; n < chances.size(); ++n)
    chances[n] = chances[n] > rounding * operators[n].most ? chances[n] - operators[n].least : 0;
  std::vector<double> rests(chances.size());
  std::exclusive_scan(chances.rbegin(), chances.rend(), rests.rbegin(), 0.0);
  const auto add = [&](Mask value, Index count) {
    const auto same = std::ranges::find(outcomes, value, &Outcome::value);
    if (count > 0)
      (same == outcomes.end() ? outcomes.emplace_back(Outcome{value, 0}) : *same).count += count;
    shots -= count;
  };
  for (Mask n = 0; n < chances.size() && shots > 0; ++n)
    add(n, dealer.split(shots, chances[n], rests[n]));
  add(likeliest, shots);
}

}  // namespace outcore::quantum
