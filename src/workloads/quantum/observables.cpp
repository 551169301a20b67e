#include "workloads/quantum/observables.h"

#include <cmath>

namespace outcore::quantum {

void Observables::add(std::string name, std::span<const Term> terms, bool shares) {
  names_.push_back(std::move(name));
  for (const auto& [coefficient, pauli] : terms) {
    std::size_t number = paulis_.size();
    if (shares) number = numbers_.try_emplace({pauli.flips, pauli.signs}, number).first->second;
    if (number == paulis_.size()) paulis_.push_back(pauli);
    uses_.push_back({coefficient, number});
  }
  starts_.push_back(uses_.size());
}

std::span<const Observables::Use> Observables::uses_of(std::size_t observable) const {
  return std::span(uses_).first(starts_[observable + 1]).subspan(starts_[observable]);
}

std::vector<Term> Observables::terms(std::size_t observable) const {
  std::vector<Term> found;
  for (const Use use : uses_of(observable)) found.push_back({use.coefficient, paulis_[use.pauli]});
  return found;
}

double Observables::value(std::size_t observable, const Answers& answers) const {
  double sum = 0;
  for (const Use use : uses_of(observable))
    sum += use.coefficient * answers.expectations[use.pauli] / answers.norm;
  return sum;
}

void Means::add(const Answers& answers, Index weight) {
  const auto added = static_cast<double>(weight);
  weight_ += added;
  for (std::size_t n = 0; n < estimates_.size(); ++n) {
    Estimate& estimate = estimates_[n];
    const double value = observables_.value(n, answers);
    const double step = value - estimate.value;
    estimate.value += step * (added / weight_);
    estimate.error += added * step * (value - estimate.value);
  }
}

std::vector<Estimate> Means::finish() {
  for (Estimate& each : estimates_)
    each.error = weight_ > 1 ? std::sqrt(std::abs(each.error) / (weight_ - 1) / weight_) : 0;
  return std::move(estimates_);
}

}  // namespace outcore::quantum
