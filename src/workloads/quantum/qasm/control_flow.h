/// `if`, `switch`, `while` and `box` become jumps, and `for` is unrolled.
#pragma once

#include "workloads/quantum/qasm/expander.h"

namespace outcore::quantum::qasm {

/// What control flow needs of the reading that it is part of.
class Statements {
 public:
  /// Whether this keyword is next, and is not one of the file's own names.
  virtual bool at(std::string_view keyword) const = 0;
  /// Names the statement that errors and instructions point at.
  virtual void move_to(Place place) = 0;
  /// Reads one statement or block.
  virtual void body(int depth) = 0;

 protected:
  ~Statements() = default;
};

class ControlFlow {
 public:
  ControlFlow(Statements& statements, Lexer& lexer, Scope& scope, Builder& builder,
              const Expander& expander)
      : statements_(statements),
        lexer_(lexer),
        scope_(scope),
        builder_(builder),
        expander_(expander) {}

  /// Reads one of its statements, if one is next.
  bool read(Place place, int depth);

 private:
  using Jumps = Builder::Jumps;

  /// A loop, while it is read.
  struct Loop {
    Place place;
    int depth;
    Jumps breaks = Jumps::none;
    Jumps continues = Jumps::none;
  };

  /// The variable of a `for`.
  struct Counter {
    std::string_view name;
    Type type;
  };

  bool accept(std::string_view keyword) {
    return statements_.at(keyword) && lexer_.accept(keyword);
  }
  Jumps read_test();
  void read_if(Place place, int depth);
  void read_switch(Place place, int depth);
  void read_while(Loop loop);
  void read_for(Loop loop);
  /// Runs a loop over `[first:last]` or `[first:step:last]`.
  void read_range_loop(Loop& loop, Counter counter);
  void iterate(Loop& loop, const Lexer& body, Counter counter, double value);
  void read_turn(Loop& loop);
  /// Of a loop that has no turns.
  void skip_body();

  Statements& statements_;
  Lexer& lexer_;
  Scope& scope_;
  Builder& builder_;
  const Expander& expander_;
  Loop* innermost_ = nullptr;
  std::uint64_t varying_ranges_ = 0;  ///< How many ranges that were read have a name in them.
};

}  // namespace outcore::quantum::qasm
