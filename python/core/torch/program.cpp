#include "program.h"

#include <map>

#include "kernels.h"
#include "runtime/engine.h"

namespace outcore::python {
namespace {

constexpr std::array modes_by_number{Mode::read, Mode::write, Mode::update};

std::size_t number_of(Mode mode) { return mode == Mode::read ? 0 : mode == Mode::write ? 1 : 2; }

}  // namespace

TorchProgram::TorchProgram(std::vector<std::string> names, const std::vector<BlockSpec>& blocks,
                           const std::vector<TaskSpec>& tasks, const std::vector<LoadSpec>& loads)
    : names_(std::move(names)) {
  for (const auto& [bytes, array, number, is_new, is_kept] : blocks) {
    program_.blocks.push_back({bytes, is_new, is_kept});
    homes_.push_back({array, number});
  }
  for (const auto& [name, flags, flops, touched, temporaries, operands] : tasks) {
    SerialProgram::Task& task = program_.tasks.emplace_back();
    task.may_wait = (flags & may_wait) != 0;
    task.may_hurry = (flags & may_hurry) != 0;
    for (const std::uint32_t code : operands)
      task.operands.push_back({BlockId{code / 3}, modes_by_number[code % 3]});
    details_.push_back({name, flags, flops, touched, temporaries, {}});
  }
  for (const auto& [task, stored, first] : loads) details_.at(task).load = {stored, first};
  order_ = freeing_order(program_);
  lay_out_temporaries();
}

/// A result takes the place of a temporary of its size that has only just died, as that is still in
/// the cache. The planner would give it fresh memory, to leave room for reading ahead.
void TorchProgram::lay_out_temporaries() {
  constexpr std::size_t most_idle_tasks = 16;
  std::vector<std::uint32_t> uses_left(homes_.size());
  for (const SerialProgram::Task& task : program_.tasks) {
    for (const Operand& operand : task.operands) ++uses_left[index(operand.block)];
  }
  std::vector<bool> is_placed(homes_.size());
  std::map<std::uint64_t, std::vector<std::pair<Index, std::size_t>>> dead;  // By size; since when.
  for (std::size_t now = 0; now < order_.size(); ++now) {
    std::vector<Operand>& operands = program_.tasks[order_[now]].operands;
    for (Operand& operand : operands) {
      const std::size_t block = index(operand.block);
      if (homes_[block].array >= 0 || is_placed[block]) continue;
      is_placed[block] = true;
      auto& alike = dead[program_.blocks[block].bytes];
      if (operand.mode == Mode::write && !details_[order_[now]].load && !alike.empty() &&
          alike.back().second + most_idle_tasks >= now) {
        homes_[block].number = alike.back().first;
        alike.pop_back();
        operand.mode = Mode::update;
      } else {
        homes_[block].number = std::ssize(pool_);
        pool_.push_back(static_cast<Index>(program_.blocks[block].bytes));
      }
    }
    for (const Operand& operand : operands) {
      const std::size_t block = index(operand.block);
      if (--uses_left[block] == 0 && homes_[block].array < 0)
        dead[program_.blocks[block].bytes].emplace_back(homes_[block].number, now);
    }
  }
}

Graph TorchProgram::record(Runtime& runtime, const Bindings& bindings,
                           TorchKernels* kernels) const {
  Graph graph(runtime);
  graph.keep_order();
  // Every task changes the last block, so that none overtakes another. A fault in the data then
  // shows before any weight has changed.
  std::vector<Index> sizes = pool_;
  sizes.push_back(1);
  const Array pool = runtime.array(Scalar::uint8, Cuts::of_lengths({sizes}));
  graph.discard(pool);
  const bool takes_turns = detail::Engine::of(runtime)->budget().devices.empty();
  std::vector<bool> is_dropped(bindings.arrays.size());
  for (const std::uint32_t number : order_) {
    std::array<std::vector<Block<std::byte>>, 3> by_mode;
    for (const Operand& operand : program_.tasks[number].operands) {
      const auto [array, place] = homes_[index(operand.block)];
      const Array& home = array < 0 ? pool : bindings.arrays.at(array);
      by_mode[number_of(operand.mode)].push_back(home.block(place));
      if (array >= 0 && !program_.blocks[index(operand.block)].is_kept) is_dropped[array] = true;
    }
    if (const auto& load = details_[number].load) {
      bindings.stored.at(load->first)->add_load(graph, load->second, by_mode[1].at(0));
      continue;
    }
    if (takes_turns) by_mode[2].push_back(pool.block(std::ssize(pool_)));
    add_task(graph, number, std::move(by_mode), kernels);
  }
  for (std::size_t array = 0; array < is_dropped.size(); ++array) {
    if (is_dropped[array]) graph.discard(bindings.arrays[array]);
  }
  return graph;
}

void TorchProgram::add_task(Graph& graph, std::uint32_t number,
                            std::array<std::vector<Block<std::byte>>, 3> by_mode,
                            TorchKernels* kernels) const {
  const auto call = [this, number, kernels](const Stream& stream, Views<const std::byte> read,
                                            Views<std::byte> written, Views<std::byte> updated) {
    std::array<Index, 3> next{};
    std::vector<const std::byte*> blocks;
    for (const Operand& operand : program_.tasks[number].operands) {
      const Index n = next[number_of(operand.mode)]++;
      blocks.push_back(operand.mode == Mode::read    ? read[n].data
                       : operand.mode == Mode::write ? written[n].data
                                                     : updated[n].data);
    }
    kernels->call(number, blocks, details_[number].temporaries, stream);
  };
  const Details& details = details_[number];
  auto task =
      graph.task(names_[details.name], read(by_mode[0]), write(by_mode[1]), update(by_mode[2]));
  task.flops(details.flops, Arithmetic::product,
             (details.flags & is_double) != 0 ? Precision::float64 : Precision::float32)
      .touches(details.touched)
      .cpu([call](auto... views) { call(Stream{}, views...); });
  if ((details.flags & on_device) != 0) task.cuda(call);
}

}  // namespace outcore::python
