/// Sums of Pauli strings, and their means over the branches of a circuit.
#pragma once

#include <map>

#include "outcore/circuit.h"
#include "workloads/quantum/pauli_product.h"

namespace outcore::quantum {

class Observables {
 public:
  /// With `shares`, a string that an earlier one has too is evaluated only once.
  void add(std::string name, std::span<const Term> terms, bool shares);

  const std::vector<std::string>& names() const { return names_; }
  std::span<const Pauli> paulis() const { return paulis_; }
  std::vector<Term> terms(std::size_t observable) const;
  /// `answers` are for `paulis`.
  double value(std::size_t observable, const Answers& answers) const;

 private:
  struct Use {
    double coefficient;
    std::size_t pauli;
  };

  std::span<const Use> uses_of(std::size_t observable) const;

  std::vector<std::string> names_;
  std::vector<Pauli> paulis_;
  std::map<std::pair<Mask, Mask>, std::size_t> numbers_;
  std::vector<Use> uses_;
  std::vector<std::size_t> starts_{0};
};

/// By Welford's method.
class Means {
 public:
  explicit Means(const Observables& observables)
      : observables_(observables), estimates_(observables.names().size()) {}

  /// The answers of so many trajectories.
  void add(const Answers& answers, Index weight);
  std::vector<Estimate> finish();

 private:
  const Observables& observables_;
  std::vector<Estimate> estimates_;  ///< Until the end, each `error` is a sum of squares.
  double weight_ = 0;
};

}  // namespace outcore::quantum
