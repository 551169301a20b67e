#include "workloads/stencil/schedule.h"

#include <optional>

namespace outcore::stencil {
namespace {

using SweepKind = Sweep::Kind;
/// The contents of a slot between two writes.
using Value = std::size_t;
constexpr Value no_value = ~Value{0};

/// A sweep whose values have no buffers yet.
struct Draft {
  Sweep sweep;
  std::vector<std::pair<Value, Reach>> reads = {};
  std::vector<Value> writes = {};
  /// For each write, the values that it may overwrite if they are dead, the best first.
  std::vector<std::vector<Value>> in_place = {};
  Reach streams = {};  ///< How far from their cells its writes overwrite old values.
};

class Unroller {
 public:
  Unroller(const Program& program, bool initial, Index steps)
      : program_(program), current_(program.slots(), no_value) {
    const std::vector<Variable>& variables = program.variables;
    for (std::size_t n = 0; n < variables.size(); ++n) {
      if ((!initial || variables[n].file) && !variables[n].frames) transfer(SweepKind::gather, n);
    }
    if (initial) {
      operate(true, 0);
      remember(current_, true);
    }
    for (Index step = 0; step < steps; ++step) {
      const std::vector<Value> at_start = current_;
      operate(false, step);
      remember(at_start, false);
    }
    for (std::size_t n = 0; n < variables.size(); ++n) {
      if (variables[n].changes || (initial && !variables[n].file)) transfer(SweepKind::scatter, n);
    }
  }

  std::vector<Draft> drafts;
  std::vector<Cell> drifts;  ///< Of each value.

 private:
  Value new_value() {
    drifts.emplace_back();
    return drifts.size() - 1;
  }

  void transfer(SweepKind kind, std::size_t subject, Index step = 0) {
    Draft& draft = drafts.emplace_back(Draft{Sweep{kind, subject, step}});
    const Variable& variable = program_.variables[subject];
    for (std::size_t n = 0; n < variable.members; ++n) {
      Value& value = current_[variable.first_slot + n];
      if (kind == SweepKind::scatter) {
        draft.reads.emplace_back(value, Reach{});
      } else {
        draft.writes.push_back(value = new_value());
        draft.in_place.emplace_back();
      }
    }
  }

  void operate(bool initial, Index step) {
    const Value first_of_step = drifts.size();
    for (std::size_t n = 0; n < program_.operations.size(); ++n) {
      const Operation& operation = program_.operations[n];
      if ((operation.kind == Operation::Kind::initial) != initial || operation.is_from_totals())
        continue;
      for (const Operation::Read& read : operation.reads) {
        const bool is_fresh =
            current_[read.slot] != no_value && current_[read.slot] >= first_of_step;
        if (program_.owner(read.slot).frames && !is_fresh)
          transfer(SweepKind::frame, program_.variable_of_slot[read.slot], step);
      }
      Draft& draft = drafts.emplace_back(Draft{Sweep{SweepKind::operation, n, step}});
      for (const Operation::Read& read : operation.reads)
        draft.reads.emplace_back(current_[read.slot], along_open_axes(read.reach));
      for (const std::size_t slot : operation.written) {
        draft.in_place.push_back(initial ? std::vector<Value>{} : overwritable(operation, slot));
      }
      for (const std::size_t slot : operation.written) {
        const Value old = current_[slot];
        draft.writes.push_back(current_[slot] = new_value());
        const Operation::Read* read = operation.read_of(slot);
        if (read == nullptr || is_zero(read->streams)) continue;
        drifts.back() = drifts[old] + read->streams;
        draft.in_place[draft.writes.size() - 1] = {old};
        draft.streams.include(along_open_axes(read->reach));
      }
    }
  }

  Reach along_open_axes(Reach reach) const {
    for (std::size_t a = 0; a < axes; ++a) {
      if (program_.closed[a]) reach.down[a] = reach.up[a] = 0;
    }
    return reach;
  }

  /// The slot's own old value, and that of its `prev`, unless the operation would see the change.
  std::vector<Value> overwritable(const Operation& operation, std::size_t slot) const {
    std::vector<Value> found{current_[slot]};
    for (const Variable& variable : program_.variables) {
      if (variable.previous_of != program_.variable_of_slot[slot]) continue;
      found.push_back(current_[variable.first_slot + slot - program_.owner(slot).first_slot]);
    }
    std::erase_if(found, [&](Value value) {
      const std::vector<Node>& nodes = operation.code.nodes();
      return std::any_of(nodes.begin(), nodes.end(), [&](const Node& node) {
        return node.op == Op::load && current_[node.which] == value &&
               (node.offset != Cell{} || operation.kind == Operation::Kind::inject);
      });
    });
    return found;
  }

  /// Gives each `prev` its field's value in `fields`.
  void remember(const std::vector<Value>& fields, bool unless_given) {
    for (const Variable& variable : program_.variables) {
      if (!variable.previous_of || (unless_given && variable.file)) continue;
      const auto first = fields.begin() + program_.variables[*variable.previous_of].first_slot;
      std::copy_n(first, variable.members, current_.begin() + variable.first_slot);
    }
  }

  const Program& program_;
  std::vector<Value> current_;
};

/// Goes backwards, and drops the sweeps whose results nothing needs.
void find_margins(std::vector<Draft>& drafts, std::size_t values) {
  std::vector<std::optional<Reach>> needed(values);
  std::vector<Draft> kept;
  for (auto draft = drafts.rbegin(); draft != drafts.rend(); ++draft) {
    bool live = draft->writes.empty();
    for (const Value value : draft->writes) {
      live = live || needed[value];
      draft->sweep.margin.include(needed[value].value_or(Reach{}));
    }
    if (!live) continue;
    for (const auto& [value, reach] : draft->reads) {
      if (!needed[value]) needed[value].emplace();
      needed[value]->include(draft->sweep.margin + reach);
    }
    kept.push_back(std::move(*draft));
  }
  drafts.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

/// Returns how many there are.
std::size_t assign_buffers(std::vector<Draft>& drafts, const std::vector<Cell>& drifts) {
  std::vector<std::size_t> last_use(drifts.size());
  for (std::size_t n = 0; n < drafts.size(); ++n) {
    for (const auto& read : drafts[n].reads) last_use[read.first] = n;
    for (const Value value : drafts[n].writes) last_use[value] = n;
  }
  std::vector<Value> held;  // By each buffer.
  const auto holder_of = [&](Value value) { return std::find(held.begin(), held.end(), value); };
  const auto buffer_of = [&](Value value) {
    Buffer buffer{static_cast<std::uint16_t>(holder_of(value) - held.begin())};
    std::ranges::copy(drifts[value], buffer.drift.begin());
    return buffer;
  };
  for (std::size_t n = 0; n < drafts.size(); ++n) {
    Draft& draft = drafts[n];
    std::vector<Buffer>& buffers = draft.sweep.buffers;
    for (const auto& read : draft.reads) buffers.push_back(buffer_of(read.first));
    for (std::size_t w = 0; w < draft.writes.size(); ++w) {
      auto chosen = held.end();
      for (const Value value : draft.in_place[w]) {
        if (chosen == held.end() && last_use[value] <= n) chosen = holder_of(value);
      }
      // Gathers keep in step with each other, so none takes over a buffer from another.
      if (chosen == held.end() && draft.sweep.kind != SweepKind::gather) {
        chosen = std::find_if(held.begin(), held.end(), [&](Value v) { return last_use[v] < n; });
      }
      if (chosen == held.end()) chosen = held.emplace(chosen);
      *chosen = draft.writes[w];
      buffers.push_back(buffer_of(*chosen));
    }
  }
  return held.size();
}

/// A sweep reads a cell only after it is written, and overwrites one only after its last read.
void find_lags(std::vector<Draft>& drafts, std::size_t buffers) {
  for (std::size_t axis = 0; axis < axes; ++axis) {
    std::vector<Index> written(buffers);
    std::vector<Index> free(buffers);
    for (Draft& draft : drafts) {
      Index& lag = draft.sweep.lag[axis];
      const auto read = std::span(draft.sweep.buffers).first(draft.reads.size());
      const auto changed = std::span(draft.sweep.buffers).subspan(read.size());
      for (std::size_t n = 0; n < read.size(); ++n) {
        lag = std::max(lag, written[read[n].number] + draft.reads[n].second.up[axis]);
      }
      // What streams downwards leaves the edge of one image for the next, and must not catch up.
      const Index ahead = std::max(draft.streams.up[axis], draft.streams.down[axis]);
      for (const Buffer& buffer : changed)
        lag = std::max(lag, free[buffer.number] + (buffer.drift[axis] != 0 ? ahead : 0));
      for (std::size_t n = 0; n < read.size(); ++n) {
        Index& last = free[read[n].number];
        last = std::max(last, lag + draft.reads[n].second.down[axis]);
      }
      for (const Buffer& buffer : changed) written[buffer.number] = free[buffer.number] = lag;
    }
  }
}

}  // namespace

Schedule schedule_of(const Program& program, bool initial, Index steps) {
  Unroller unrolled(program, initial, steps);
  find_margins(unrolled.drafts, unrolled.drifts.size());
  Schedule schedule;
  schedule.buffers = assign_buffers(unrolled.drafts, unrolled.drifts);
  for (const Cell& drift : unrolled.drifts) schedule.drift.include({Cell{} - drift, drift});
  find_lags(unrolled.drafts, schedule.buffers);
  for (Draft& draft : unrolled.drafts) {
    const Sweep& sweep = schedule.sweeps.emplace_back(std::move(draft.sweep));
    schedule.margin.include(sweep.margin);
    schedule.lag = std::max(schedule.lag, sweep.lag[0] + sweep.margin.up[0]);
  }
  for (Sweep& sweep : schedule.sweeps) {
    if (sweep.kind == SweepKind::scatter) sweep.lag[0] = schedule.lag;
  }
  return schedule;
}

std::vector<Index> final_drifts(const Schedule& schedule) {
  std::vector<Index> drifts(schedule.buffers);
  for (const Sweep& sweep : schedule.sweeps) {
    for (const Buffer& buffer : sweep.buffers) drifts[buffer.number] = buffer.drift[0];
  }
  return drifts;
}

Cell widest_read(const Program& program) {
  Reach all;
  for (const Operation& operation : program.operations) {
    for (const Operation::Read& read : operation.reads) all.include(read.reach);
  }
  all.include({all.up, all.down});
  return all.up;
}

}  // namespace outcore::stencil
