/// The state of one branch of a circuit, wherever it is kept.
#pragma once

#include <memory>

#include "workloads/quantum/readout/questions.h"
#include "workloads/quantum/shape.h"
#include "workloads/quantum/stretch.h"

namespace outcore::quantum {

class Path {
 public:
  Path() = default;
  virtual ~Path() = default;
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;

  /// Applies the gates, and answers the questions. `qubit_of` says which of the state's qubits each
  /// wire is. A dry run answers nothing.
  virtual Answers advance(Stretch& gates, const Questions& questions,
                          const std::vector<int>& qubit_of, bool is_last_use) = 0;
  /// This one must rest for as long as the copy lives.
  virtual std::unique_ptr<Path> fork() const = 0;
};

}  // namespace outcore::quantum
