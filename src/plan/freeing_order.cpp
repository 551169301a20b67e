#include "plan/freeing_order.h"

#include <algorithm>
#include <optional>

namespace outcore {
namespace {

class FreeingOrder {
 public:
  explicit FreeingOrder(const SerialProgram& program)
      : program_(program),
        nodes_(program.tasks.size()),
        uses_(program.blocks.size()),
        uses_left_(program.blocks.size()) {
    link_tasks();
    uses_left_ = uses_;
  }

  std::vector<std::uint32_t> run() && {
    for (std::uint32_t task = 0; task < nodes_.size(); ++task) {
      if (!nodes_[task].waits) take_in_turn(task);
    }
    for (std::uint32_t task = 0; task < nodes_.size(); ++task) {
      if (nodes_[task].followers.empty()) take_in_turn(task);
    }
    return std::move(order_);
  }

 private:
  /// It spans an optimiser's update of one weight.
  static constexpr std::size_t longest_chain = 24;

  struct Node {
    std::vector<std::uint32_t> leaders;
    std::vector<std::uint32_t> followers;
    std::size_t leaders_taken = 0;  ///< So many of the first are known to be taken for good.
    bool waits = false;
    bool is_taken = false;
  };

  void link_tasks() {
    struct LastUses {
      std::optional<std::uint32_t> writer;
      std::vector<std::uint32_t> readers;
    };
    std::vector<LastUses> last_uses(uses_.size());
    for (std::uint32_t task = 0; task < nodes_.size(); ++task) {
      Node& node = nodes_[task];
      node.waits = program_.tasks[task].may_wait;
      for (const Operand& operand : program_.tasks[task].operands) {
        auto& [writer, readers] = last_uses[index(operand.block)];
        ++uses_[index(operand.block)];
        if (writer) {
          node.leaders.push_back(*writer);
          node.waits = node.waits && (nodes_[*writer].waits || !needs_contents(operand.mode));
        }
        if (operand.mode == Mode::read) {
          readers.push_back(task);
          continue;
        }
        node.leaders.insert(node.leaders.end(), readers.begin(), readers.end());
        readers.clear();
        writer = task;
      }
      std::ranges::sort(node.leaders);
      node.leaders.erase(std::unique(node.leaders.begin(), node.leaders.end()), node.leaders.end());
      for (const std::uint32_t leader : node.leaders) nodes_[leader].followers.push_back(task);
    }
  }

  /// Takes it after the tasks that have waited for it, and then whatever may hurry.
  void take_in_turn(std::uint32_t last) {
    if (nodes_[last].is_taken) return;
    for (std::vector path{last}; !path.empty();) {
      Node& node = nodes_[path.back()];
      if (node.leaders_taken == node.leaders.size()) {
        take(path.back());
        path.pop_back();
      } else if (const std::uint32_t leader = node.leaders[node.leaders_taken++];
                 !nodes_[leader].is_taken) {
        path.push_back(leader);
      }
    }
    if (nodes_[last].waits) return;
    std::vector<std::uint32_t> candidates;
    for (add_followers(last, candidates); !candidates.empty();) {
      const std::uint32_t first = candidates.back();
      candidates.pop_back();
      const std::size_t begin = order_.size();
      try_chain(first);
      for (std::size_t n = begin; n < order_.size(); ++n) {
        if (!nodes_[order_[n]].waits) add_followers(order_[n], candidates);
      }
    }
  }

  /// The earliest comes last. A follower that waits stands for its own.
  void add_followers(std::uint32_t task, std::vector<std::uint32_t>& to) const {
    const auto add_first_ones = [this](std::uint32_t of, const auto& add) {
      const std::vector<std::uint32_t>& all = nodes_[of].followers;
      for (std::size_t n = std::min(all.size(), longest_chain); n-- > 0;) add(all[n]);
    };
    add_first_ones(task, [&](std::uint32_t follower) {
      if (!nodes_[follower].waits) return to.push_back(follower);
      add_first_ones(follower, [&](std::uint32_t next) { to.push_back(next); });
    });
  }

  /// Takes `first` and its followers until they have freed what they took, or else none of them.
  void try_chain(std::uint32_t first) {
    if (nodes_[first].is_taken || nodes_[first].waits) return;
    // A sum or a norm takes a little and frees nothing, but spares its operand a second reading.
    std::int64_t allowed = 0;
    for (const Operand& operand : program_.tasks[first].operands) allowed += bytes_of(operand) / 32;
    allowed += held_;
    const std::size_t begin = order_.size();
    std::vector candidates{first};
    for (std::size_t tries = 0; tries < longest_chain && !candidates.empty(); ++tries) {
      const std::uint32_t task = candidates.back();
      candidates.pop_back();
      const std::size_t before = order_.size();
      std::size_t visits_left = longest_chain;
      if (nodes_[task].is_taken) continue;
      if (!take_early(task, visits_left)) {
        give_back(before);
      } else if (held_ <= allowed) {
        return;
      } else {
        add_followers(task, candidates);
      }
    }
    give_back(begin);
  }

  bool take_early(std::uint32_t task, std::size_t& visits_left) {
    const Node& node = nodes_[task];
    if (visits_left == 0 || !(node.waits || program_.tasks[task].may_hurry)) return false;
    --visits_left;
    // The latest leader is the likeliest to stand in the way.
    for (auto leader = node.leaders.rbegin(); leader != node.leaders.rend(); ++leader) {
      if (!nodes_[*leader].is_taken && !take_early(*leader, visits_left)) return false;
    }
    take(task);
    return true;
  }

  void take(std::uint32_t task) {
    nodes_[task].is_taken = true;
    order_.push_back(task);
    for (const Operand& operand : program_.tasks[task].operands) {
      held_ += growth_at_use(operand);
      --uses_left_[index(operand.block)];
    }
  }

  void give_back(std::size_t size) {
    for (; order_.size() > size; order_.pop_back()) {
      nodes_[order_.back()].is_taken = false;
      for (const Operand& operand : program_.tasks[order_.back()].operands) {
        ++uses_left_[index(operand.block)];
        held_ -= growth_at_use(operand);
      }
    }
  }

  std::int64_t growth_at_use(const Operand& operand) const {
    const std::size_t block = index(operand.block);
    const bool appears = program_.blocks[block].is_new && uses_left_[block] == uses_[block];
    const bool dies = !program_.blocks[block].is_kept && uses_left_[block] == 1;
    return (appears ? bytes_of(operand) : 0) - (dies ? bytes_of(operand) : 0);
  }

  std::int64_t bytes_of(const Operand& operand) const {
    return static_cast<std::int64_t>(program_.blocks[index(operand.block)].bytes);
  }

  const SerialProgram& program_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> uses_;
  std::vector<std::uint32_t> uses_left_;
  std::vector<std::uint32_t> order_;
  std::int64_t held_ = 0;  ///< Bytes, counted from those at the start.
};

}  // namespace

std::vector<std::uint32_t> freeing_order(const SerialProgram& program) {
  return FreeingOrder(program).run();
}

}  // namespace outcore
