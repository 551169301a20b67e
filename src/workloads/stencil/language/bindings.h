#pragma once

#include "workloads/stencil/language/program.h"
#include "workloads/stencil/language/syntax.h"

namespace outcore::stencil {

/// What the command gives to the names of a file: values for its params, and files.
class Bindings {
 public:
  Bindings(Runtime& runtime, Program& program, const StencilOptions& options)
      : runtime_(runtime), program_(program), options_(options) {}

  /// Refuses a setting, an input or an output that is given twice or names nothing in the file.
  void refuse_unknown_names(const std::vector<Statement>& statements) const;

  std::optional<double> setting(std::string_view name) const;

  /// Sets an input's size, once there is a grid.
  void fit_input(Variable& input) const;
  /// Sets the field's file, if it has one.
  void open_field(Variable& field) const;
  /// Likewise each `prev`, once all are known.
  void open_previous_fields() const;
  /// A run that continues another, with `--first-step` and a field's file, needs a file for each
  /// field that a step carries over.
  void require_whole_state() const;
  /// For an input or for frames. It has no size yet.
  Variable input(const Statement& statement) const;
  Series series(const Statement& statement) const;
  Positions points(const Expr& name) const;

 private:
  std::optional<ArrayFile> open(std::string_view name) const;
  /// Refuses a name that has no file.
  ArrayFile need(const Expr& name) const;
  /// None if the file's first axis does not suit the run's steps.
  std::optional<Rows> rows_of(const ArrayFile& file, bool backwards) const;
  std::string rows_wanted() const;
  /// Refuses a store whose axes are not those of the files that have been opened before.
  void require_one_grid(const ArrayFile& file) const;
  [[noreturn]] static void refuse_shape(const ArrayFile& file, std::string_view name,
                                        const std::string& wanted);

  Runtime& runtime_;
  Program& program_;
  const StencilOptions& options_;
};

}  // namespace outcore::stencil
