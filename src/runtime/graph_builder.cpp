#include "runtime/graph_builder.h"

#include <fmt/core.h>

#include <algorithm>

namespace outcore::detail {
namespace {

/// Tasks, operands and blocks are numbered in 31 bits.
constexpr std::uint64_t most_items = std::uint64_t{1} << 31;
/// An array's entries in the maps here and in the engine.
constexpr std::uint64_t bytes_per_array = 512;

}  // namespace

GraphBuilder::GraphBuilder(std::shared_ptr<Engine> owner, bool measure_only)
    : engine(std::move(owner)), measure_only_(measure_only), storing_(!measure_only) {
  engine->budget();
}

GraphBuilder::~GraphBuilder() {
  owners_.clear();
  engine->memories.charge_graph(charged_, 0);
}

void GraphBuilder::require_open() const {
  if (closed_) throw Error(ErrorKind::bad_input, "a graph cannot change after it has been planned");
}

void GraphBuilder::begin_task(std::string_view name) {
  require_open();
  settle_last_task();
  last_ = Last{std::string(name)};
  operands_.clear();
  argument_ = 0;
}

void GraphBuilder::add_block(Mode mode, const BlockRef& block) {
  const ArrayShape& shape = block.array->shape;
  const Extent grid = shape.tiling.grid();
  if (block.row < 0 || block.row >= grid.rows || block.col < 0 || block.col >= grid.cols) {
    refuse(fmt::format("tile ({}, {}) is outside a grid of {} x {}", block.row, block.col,
                       grid.rows, grid.cols));
  }
  const std::uint64_t id =
      first_block(*block.array) + static_cast<std::uint64_t>(block.row * grid.cols + block.col);
  operands_.push_back({static_cast<BlockId>(id), mode, argument_});
  demand_.changes += changes_contents(mode) ? 1 : 0;
  if (changes_contents(mode) && storing_ && block.array->contents == ArrayState::Contents::zeros)
    block.array->contents = ArrayState::Contents::awaits_task;
  last_->bytes += shape.bytes_of(block.row, block.col);
}

void GraphBuilder::add_workspace(Index bytes) {
  if (bytes < 0) refuse("its workspace has a negative or absurd size");
  bytes = std::max<Index>(bytes, 1);
  std::shared_ptr<ArrayState>& array = workspaces_[{argument_, bytes}];
  if (!array) {
    array = std::make_shared<ArrayState>(engine, ArrayShape{{{1, bytes}, {1, bytes}}, 1});
    discard(*array);
  }
  add_block(Mode::scratch, {array.get(), 0, 0});
  last_->workspace_bytes += array->shape.largest_bytes();
}

std::size_t GraphBuilder::end_task() {
  demand_.operands += operands_.size();
  demand_.most_operands = std::max<std::uint64_t>(demand_.most_operands, operands_.size());
  if (std::max(++demand_.tasks, demand_.operands) >= most_items) {
    refuse("a graph holds fewer than 2^31 tasks and operands; use larger tiles");
  }
  if (demand_.tasks % 256 == 0) engine->check_stop();
  charge();
  if (storing_) {
    check_aliases();
    auto name = names_.find(last_->name);
    if (name == names_.end()) {
      name = names_.emplace(last_->name, graph.names.size()).first;
      graph.names.push_back(last_->name);
      demand_.other_bytes += 2 * last_->name.size() + 128;
    }
    graph.add({.name = name->second,
               .touched = static_cast<float>(last_->bytes - last_->workspace_bytes)},
              operands_);
  }
  return demand_.tasks - 1;
}

TaskInfo* GraphBuilder::describe(std::size_t task) {
  if (!last_ || task + 1 != demand_.tasks) {
    throw Error(ErrorKind::bad_input, "a task gets its kernels before the next task is added");
  }
  return storing_ ? &graph[static_cast<TaskId>(task)] : nullptr;
}

void* GraphBuilder::allocate_kernel(std::size_t task, Place place, std::size_t bytes,
                                    std::size_t alignment) {
  const bool stored = describe(task) != nullptr;
  (place == Place::cuda ? last_->on_cuda : last_->on_host) = true;
  if (place != Place::cuda) last_->on_cpu = place == Place::cpu;
  if (place == Place::cuda && !may_have_gpus()) return nullptr;
  last_->has_cuda_kernel |= place == Place::cuda;
  demand_.other_bytes += round_up(bytes, alignof(Kernel));
  return stored ? kernels_.allocate(bytes, alignment) : nullptr;
}

void GraphBuilder::attach(std::size_t task, Place place, Kernel* kernel, void (*destroy)(Kernel*)) {
  if (destroy != nullptr) owners_.push_back(Owner(kernel, destroy));
  TaskInfo& info = *describe(task);
  (place == Place::cuda ? info.cuda_kernel : info.host_kernel) = kernel;
  if (place != Place::cuda) info.io = place == Place::io;
}

void GraphBuilder::set_for_host(std::size_t task) {
  if (TaskInfo* info = describe(task)) info->role = Role::for_host;
  last_->for_host = true;
  demand_.for_host += 1 + operands_.size();
}

void GraphBuilder::set_repeatable(std::size_t task,
                                  const std::function<FileCost(Index)>& cost_of_block) {
  const TaskInfo* info = describe(task);
  const auto id = static_cast<TaskId>(task);
  Index written = 0;
  for (const Operand& operand : operands_) {
    if (needs_contents(operand.mode)) refuse("it reads a block, so it cannot be repeatable");
    if (operand.mode == Mode::scratch) continue;
    demand_.other_bytes += 2 * sizeof(Repeat);
    if (info == nullptr) continue;
    Repeat repeat{graph.file_work(id), operand.block, info->work};
    if (cost_of_block) {
      const FileCost cost = cost_of_block(written++);
      repeat.work.read = static_cast<float>(cost.bytes);
      repeat.work.requests = static_cast<float>(cost.requests);
      repeat.flops = static_cast<float>(cost.flops);
    }
    repeat.work.task = id;
    graph.add_repeat(repeat);
  }
}

void GraphBuilder::set_output(std::size_t task, std::shared_ptr<const LogId> log) {
  if (!engine->options.checkpoints) return;
  if (describe(task) != nullptr)
    output_tasks_.emplace_back(static_cast<TaskId>(task), std::move(log));
  demand_.other_bytes += 3 * sizeof output_tasks_[0];
}

std::vector<std::pair<TaskId, LogId>> GraphBuilder::logged_tasks() const {
  std::vector<std::pair<TaskId, LogId>> tasks;
  for (const auto& [task, log] : output_tasks_) tasks.emplace_back(task, *log);
  return tasks;
}

void GraphBuilder::add_file_work(const FileWork& work) {
  if (describe(index(work.task)) != nullptr) graph.set_file_work(work);
  demand_.other_bytes += 2 * sizeof work;
  if (work.read + work.written > 0 && !last_->has_cost) note_cost(true);
}

void GraphBuilder::discard(ArrayState& array) {
  require_open();
  const std::uint64_t first = first_block(array);
  for (std::uint64_t n = 0, count = array.shape.blocks(); storing_ && n < count; ++n) {
    graph.blocks.discard(static_cast<BlockId>(first + n));
  }
}

void GraphBuilder::begin_phase(std::string_view name) {
  require_open();
  if (storing_) graph.begin_phase(std::string(name));
}

void GraphBuilder::note_load(ArrayState& array) {
  if (!storing_ || array.contents == ArrayState::Contents::computed) return;
  array.contents = ArrayState::Contents::awaits_load;
  loaded_.insert(&array);
}

std::vector<ArrayState*> GraphBuilder::require_contents() const {
  using Contents = ArrayState::Contents;
  const auto awaits = [](const auto& array) {
    return array->contents == Contents::awaits_task || array->contents == Contents::awaits_load;
  };
  if (std::ranges::none_of(arrays, awaits)) return {};
  struct Use {
    std::optional<TaskId> reader;
    bool is_written = false;
    bool is_changed = false;
  };
  std::vector<Use> uses(arrays.size());
  for (std::uint32_t task = 0; task < graph.size(); ++task) {
    for (const Operand& operand : graph.operands(TaskId{task})) {
      Use& use = uses[graph.blocks[operand.block].array];
      if (needs_contents(operand.mode) && !use.reader) use.reader = TaskId{task};
      use.is_written = use.is_written || operand.mode == Mode::write;
      use.is_changed = use.is_changed || changes_contents(operand.mode);
    }
  }
  std::vector<ArrayState*> changed;
  for (std::size_t n = 0; n < arrays.size(); ++n) {
    if (!awaits(arrays[n])) continue;
    const auto& [reader, is_written, is_changed] = uses[n];
    const bool awaits_load = arrays[n]->contents == Contents::awaits_load;
    if (reader && (awaits_load ? !is_written && !loaded_.contains(arrays[n].get())
                               : arrays[n]->is_input && !is_changed)) {
      throw Error(ErrorKind::bad_input,
                  fmt::format("task \"{}\": it reads an array that has no contents yet; first run "
                              "the graph that {} it",
                              graph.names[graph[*reader].name], awaits_load ? "loads" : "writes"));
    }
    if (is_changed) changed.push_back(arrays[n].get());
  }
  return changed;
}

void GraphBuilder::close() {
  settle_last_task();
  charge();
  closed_ = true;
}

Demand GraphBuilder::demand(const Budget& budget) const {
  Demand demand = demand_;
  if (budget.devices.empty())
    demand.host_task = std::max(demand.host_task, std::exchange(demand.device_task, 0));
  demand.per_worker = per_worker;
  // Staging buffers that are all of the least size when measured may differ when stored.
  if (measure_only_) demand.other_bytes += 16 * kib;
  demand.other_bytes +=
      buffer_bytes + std::max(engine->memories.graph_bytes() - charged_, others_when_full_);
  for (const ArrayState* array : engine->memories.arrays()) {
    if (!array->holds_data() || first_blocks_.contains(array)) continue;
    demand.blocks += array->shape.blocks();
    // It may have to pass through the host on its way to the disk.
    if (!budget.devices.empty()) {
      demand.host_task = std::max(demand.host_task, array->shape.largest_bytes());
    }
  }
  return demand;
}

std::uint64_t GraphBuilder::io_spare(const ArrayState& array) const {
  const std::uint64_t limit =
      measure_only_ ? 0 : std::max(io_task_bytes, engine->budget().io_task_bytes());
  return limit - std::min(limit, array.shape.largest_bytes());
}

std::uint64_t GraphBuilder::first_block(ArrayState& array) {
  for (const auto& [known, first] : recent_) {
    if (known == &array) return first;
  }
  const auto [entry, added] = first_blocks_.try_emplace(&array, demand_.blocks);
  if (!added) {
    recent_ = {std::pair(&array, entry->second), recent_[0], recent_[1]};
    return entry->second;
  }
  if (array.engine != engine) {
    first_blocks_.erase(entry);
    throw Error(ErrorKind::bad_input, "a matrix is used with a runtime that did not make it");
  }
  arrays.push_back(array.shared_from_this());
  demand_.blocks += array.shape.blocks();
  demand_.other_bytes += bytes_per_array;
  if (demand_.blocks >= most_items) {
    throw Error(ErrorKind::bad_input, "a graph holds fewer than 2^31 blocks; use larger tiles");
  }
  if (array.shape.blocks() > 0) {
    demand_.host_task = std::max(demand_.host_task, array.shape.largest_bytes());
  }
  charge();
  if (storing_) graph.blocks.add(array.shape);
  return entry->second;
}

bool GraphBuilder::may_have_gpus() const {
  return engine->budget().has_gpus() || may_change_processors(*engine);
}

void GraphBuilder::settle_last_task() {
  if (!last_) return;
  if (last_->on_cuda && !last_->on_host) {
    needs_gpus_ = true;
    ask_for_gpus(*engine);
  }
  const bool gpus = engine->budget().has_gpus();
  if (!last_->on_host && !(last_->on_cuda && gpus)) {
    refuse(last_->on_cuda ? "it has only a CUDA kernel, and no GPU is in use" : "it has no kernel");
  }
  const bool on_device = last_->on_cuda && !(last_->for_host && last_->on_host) &&
                         (last_->has_cuda_kernel || engine->budget().machine.emulated) &&
                         (last_->on_cpu || !last_->on_host);
  can_use_devices_ |= on_device;
  std::uint64_t& largest = on_device ? demand_.device_task : demand_.host_task;
  largest = std::max(largest, last_->bytes);
  // A built-in workload, which keeps the processors, gives no cost to a task that only passes over
  // its blocks.
  lacks_costs_ |= !last_->has_cost.value_or(engine->auto_device.holds > 0);
  if (TaskInfo* info = describe(demand_.tasks - 1)) {
    info->runs_on_host = last_->on_host;
    info->runs_on_device = on_device;
  }
  last_.reset();
}

void GraphBuilder::check_aliases() {
  sorted_ = operands_;
  std::sort(sorted_.begin(), sorted_.end(),
            [](const Operand& a, const Operand& b) { return a.block < b.block; });
  const auto clash = [](const Operand& a, const Operand& b) {
    return a.block == b.block && (a.mode != Mode::read || b.mode != Mode::read);
  };
  if (std::adjacent_find(sorted_.begin(), sorted_.end(), clash) != sorted_.end()) {
    refuse("it names a block that it changes more than once");
  }
}

void GraphBuilder::charge() {
  if (!storing_) return;
  const Budget& budget = engine->budget();
  Memories& memories = engine->memories;
  memories.charge_graph(charged_, budget.planning(demand_));
  // Past the budget it only counts, so that `plan` can name the budget that would do.
  storing_ = memories.graph_bytes() <= budget.room_for_plans();
  if (storing_) {
    memories.make_room_for_graphs();
  } else {
    others_when_full_ = memories.graph_bytes() - charged_;
  }
}

void GraphBuilder::refuse(std::string_view cause) const {
  throw Error(ErrorKind::bad_input, fmt::format("task \"{}\": {}", last_->name, cause));
}

}  // namespace outcore::detail
