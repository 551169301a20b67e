#include "runtime/memories.h"

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "machine/host.h"
#include "support/duration.h"

namespace outcore::detail {

Memories::Memories(Setup setup) : setup_(std::move(setup)), process_(getpid()) {}

std::list<ArrayState*>::iterator Memories::add_array(ArrayState* array) {
  return arrays_.insert(arrays_.end(), array);
}

void Memories::remove_array(std::list<ArrayState*>::iterator array) {
  if (!(*array)->copies.empty()) ++epoch_;
  arrays_.erase(array);
}

bool Memories::holds_data() const {
  return std::ranges::any_of(arrays_,
                             [](const ArrayState* array) { return !array->copies.empty(); });
}

bool Memories::holds_data_in(MemoryId memory) const {
  return std::ranges::any_of(arrays_, [&](const ArrayState* array) {
    return std::ranges::find(array->copies, memory, &Location::memory) != array->copies.end();
  });
}

std::uint64_t Memories::resident_block_bytes() const {
  std::uint64_t bytes = 0;
  for (const ArrayState* array : arrays_) {
    const auto resident = std::ranges::count_if(
        array->copies, [](const Location& at) { return at.memory != MemoryId::disk; });
    bytes +=
        std::min<std::uint64_t>(resident, array->shape.blocks()) * array->shape.largest_bytes();
  }
  return bytes;
}

std::uint64_t Memories::room_beside_arena() const {
  if (!arena_) return UINT64_MAX;
  const std::uint64_t room = layout_.planning + untouched_bytes();
  return room - std::min(room, graph_bytes_ + plans_.bytes());
}

void Memories::swap_devices(Devices& devices) {
  vacate();
  // A plan may have reserved the devices, and then have failed to get the host's arena.
  release_arenas();
  std::swap(devices_, devices);
  layout_ = {};
  ++epoch_;
}

std::uint64_t Memories::untouched_bytes(std::uint64_t host_bytes) const {
  if (layout_.machine.memories.empty()) return 0;
  const std::uint64_t capacity = layout_.machine[MemoryId::host].capacity;
  return capacity -
         std::min(capacity, round_up(std::max(touched_bytes_, host_bytes), huge_page_bytes));
}

std::uint64_t Memories::room_beside_graphs() const {
  const std::uint64_t excess = graph_bytes_ - std::min(graph_bytes_, layout_.planning);
  return untouched_bytes() - std::min(untouched_bytes(), excess);
}

void Memories::charge_graph(std::uint64_t& charged, std::uint64_t bytes) {
  graph_bytes_ += bytes - std::exchange(charged, bytes);
  most_heap_bytes_ = std::max(most_heap_bytes_, graph_bytes_);
}

void Memories::make_room_for_graphs() {
  plans_.trim(room_for_plans());
  const auto is_short = [&] {
    return arena_ && graph_bytes_ > layout_.planning + untouched_bytes();
  };
  if (is_short()) release_tail();
  if (is_short()) vacate();
}

std::uint64_t Memories::room_for_plans(std::uint64_t host_bytes) const {
  // That holds the steps of some millions of tasks.
  constexpr std::uint64_t most_bytes = 256 * mib;
  const std::uint64_t room = layout_.planning + untouched_bytes(host_bytes);
  return std::min(most_bytes, room - std::min(room, graph_bytes_ + buffer_bytes_));
}

void Memories::adapt_layout(const Budget& budget, const Demand& demand) {
  const bool has_data = holds_data();
  if (!has_data) scratch_.reset();
  Layout wanted = budget.layout(demand);
  // A budget that ranks have agreed on does not show that one of their devices has run short.
  for (std::size_t device = 0; shortages_ > 0 && device < devices_.all.size(); ++device) {
    std::uint64_t& capacity = wanted.machine.memories[index(Machine::device(device))].capacity;
    capacity = std::min(capacity, devices_.limits[device].free);
  }
  const bool present_will_do = has_data && budget.admits(layout_, demand);
  if (wanted == layout_ || (present_will_do && wanted.window_entries <= layout_.window_entries))
    return;
  if (!present_will_do && !can_resize_in_place(wanted)) release_tail();
  if (can_resize_in_place(wanted)) {
    arena_->limit(wanted.machine[MemoryId::host].capacity);
  } else if (present_will_do) {
    return;
  } else if (arena_) {
    vacate();
  }
  layout_ = wanted;
  ++epoch_;
  plans_.release_window();
  plans_.trim(room_for_plans());
}

bool Memories::can_resize_in_place(const Layout& wanted) const {
  if (!arena_ || process_ != getpid()) return false;
  const auto devices_of = [](const Layout& of) {
    return of.machine.memories.begin() + index(MemoryId::first_device);
  };
  return round_up(touched_bytes_, huge_page_bytes) <= wanted.machine[MemoryId::host].capacity &&
         std::equal(devices_of(wanted), wanted.machine.memories.end(), devices_of(layout_));
}

bool Memories::provide_devices(const std::vector<std::uint64_t>& high_water, Traffic& moved) {
  if (devices_.all.empty()) return true;
  if (process_ != getpid()) leave_parent();
  reserved_.resize(devices_.all.size());
  bool is_current = true;
  for (std::size_t device = 0; device < devices_.all.size(); ++device) {
    const MemoryId memory = Machine::device(device);
    std::uint64_t bytes = high_water[index(memory)];
    if (bytes <= reserved_[device]) continue;
    if (holds_data_in(memory)) {
      // An arena cannot grow under its blocks. It grows by half, so that they seldom have to leave.
      bytes = std::max(bytes, reserved_[device] / 2 * 3);
      moved += move_blocks_down(false);
      is_current = false;
    }
    bytes = std::min(round_up(bytes, huge_page_bytes), layout_.machine[memory].capacity);
    if (!reserve(device, bytes)) return false;
  }
  return is_current;
}

bool Memories::reserve(std::size_t device, std::uint64_t bytes) try {
  reserved_[device] = 0;
  devices_.all[device]->reserve(bytes);
  reserved_[device] = bytes;
  return true;
} catch (const DeviceShortage& shortage) {
  // Memory that is free may lie in pieces, so the next request is smaller whatever the device says.
  const std::uint64_t free = shortage.free_bytes() / devices_.sharers;
  devices_.limits[device].free = round_down(free < bytes ? free : bytes / 4 * 3, page_bytes);
  layout_.machine.memories[index(Machine::device(device))].capacity = devices_.limits[device].free;
  ++shortages_;
  ++epoch_;
  return false;
}

void Memories::provide(const std::vector<std::uint64_t>& high_water) {
  const std::uint64_t host_bytes = high_water[index(MemoryId::host)];
  if (process_ != getpid()) leave_parent();
  return_freed_memory(host_bytes);
  if (const std::uint64_t bytes = high_water[index(MemoryId::disk)]; bytes > 0)
    provide_scratch(bytes);
  if (!arena_) arena_.emplace(setup_.budget);
  if (host_bytes <= touched_bytes_) return;
  // Clearing a huge page would take longer than a plan runs that needs only a few small ones.
  arena_->limit(host_bytes < huge_page_bytes / 2 ? 0 : layout_.machine[MemoryId::host].capacity);
  if (!devices_.all.empty() &&
      devices_.all.front()->pin({arena_->data(), host_bytes}) < host_bytes) {
    setup_.warn(
        "the driver could not pin all of the memory in use, so copies to and from the GPU are "
        "slower");
  }
  touched_bytes_ = host_bytes;
}

/// A forked child has none of its parent's arenas, and must not write to its scratch file.
void Memories::leave_parent() {
  if (holds_data()) {
    throw Error(ErrorKind::bad_input,
                "this runtime's arrays belong to the process that computed them; after a fork, "
                "make a new runtime");
  }
  release_arenas();
  scratch_.reset();
  process_ = getpid();
}

/// What planning has freed must not stay resident beside the arena. Returning it takes longer than
/// a small plan runs, so a little may stay while most of the arena is unused.
void Memories::return_freed_memory(std::uint64_t host_bytes) {
  constexpr std::uint64_t little = 2 * mib;
  const std::uint64_t kept = plans_.bytes();
  plans_.trim(room_for_plans(host_bytes));
  if (plans_.bytes() < kept) most_heap_bytes_ += kept;
  if (most_heap_bytes_ == 0 && host_bytes <= touched_bytes_) return;
  const bool is_roomy = untouched_bytes(host_bytes) >
                        std::max(16 * mib, layout_.machine[MemoryId::host].capacity / 2);
  if (is_roomy && most_heap_bytes_ <= little) return;
  malloc_trim(0);
  most_heap_bytes_ = 0;
}

void Memories::provide_scratch(std::uint64_t bytes) {
  const std::filesystem::path& folder = setup_.scratch_folder;
  if (!scratch_) scratch_.emplace(folder, setup_.meter);
  const std::uint64_t present = scratch_->file().size();
  if (bytes > present && is_in_ram(folder)) {
    const std::string cost =
        fmt::format("{} is in RAM, so the scratch file takes {} of memory outside the budget",
                    folder.string(), format_size(bytes));
    if ((bytes - present + untouched_bytes()) * setup_.neighbours > usable_memory()) {
      throw Error(ErrorKind::failed,
                  cost + ", which is more than is free; give --scratch a folder on a disk");
    }
    setup_.warn(cost);
  }
  scratch_->file().allocate(bytes);
  setup_.totals.scratch_bytes = std::max(setup_.totals.scratch_bytes, bytes);
}

void Memories::run(const Problem& problem, const Run& how) {
  Backends backends{arena_->data(), scratch(), {}, how.team, how.observers};
  for (const auto& device : devices_.all) backends.devices.push_back(device.get());
  const Stopwatch watch;
  PlanRunner runner(problem, backends, ThreadPool::renew(threads_, problem.machine), setup_.stress,
                    how.is_brief);
  const auto add_to_totals = [&] {
    Statistics& totals = setup_.totals;
    totals.stall_seconds +=
        watch.seconds() - runner.tally().busy_seconds / computing_threads(problem.machine);
    totals.traffic += runner.tally().moved;
    totals.workers = problem.machine[MemoryId::host].workers;
  };
  std::span<const Location> end;
  try {
    end = runner.run(how.stages);
  } catch (...) {
    ++epoch_;
    add_to_totals();
    record_failure(problem, how.arrays, runner.salvage_blocks());
    throw;
  }
  add_to_totals();
  // If the blocks are where they were, every plan stays up to date.
  if (std::ranges::equal(end, problem.start) && !have_losses(how.arrays)) return;
  ++epoch_;
  record_success(problem, how.arrays, end);
}

void Memories::vacate() {
  plans_.release_window();
  plans_.trim(0);
  if (!arena_) return;
  move_blocks_down(true);
  release_arenas();
}

Traffic Memories::move_blocks_down(bool to_disk) {
  plans_.release_window();
  const TaskGraph nothing;
  std::vector<ArrayState*> arrays;
  BlockTable blocks;
  const std::vector<Location> start = locate(arrays_, arrays, blocks);
  if (start.empty()) return {};
  Problem problem{nothing, blocks, layout_.machine, {}, {}, start, 1, to_disk};
  problem.end_off_devices = true;
  const Summary summary = verify_and_summarise(problem);
  provide(summary.high_water);
  ProgressObserver stopper([this](const Tally&) { setup_.check_stop(); });
  run(problem, {arrays, std::array<Observer*, 1>{&stopper}});
  return summary.traffic;
}

void Memories::make_room(std::uint64_t bytes) {
  plans_.release_window();
  plans_.trim(0);
  if (room_beside_graphs() < bytes) release_tail();
  if (room_beside_graphs() < bytes || devices_.machine.emulated) vacate();
}

void Memories::give_up(std::uint64_t bytes) {
  bytes = round_up(bytes, page_bytes);
  make_room(bytes);
  ++epoch_;
  if (!arena_) {
    layout_ = {};
    return;
  }
  layout_.outside_arenas += bytes;
  arena_->limit(layout_.machine.memories[index(MemoryId::host)].capacity -= bytes);
}

void Memories::release_tail() {
  // With devices, the touched part is pinned as a whole.
  if (!arena_ || !devices_.all.empty() || process_ != getpid()) return;
  std::uint64_t end = 0;
  for (const ArrayState* array : arrays_) {
    for (const Location& at : array->copies) {
      if (at.memory == MemoryId::host)
        end = std::max(end, at.address + array->shape.largest_bytes());
    }
  }
  if (end >= touched_bytes_) return;
  arena_->release_from(round_up(end, huge_page_bytes));
  touched_bytes_ = end;
}

void Memories::release_arenas() {
  threads_.reset();
  if (!devices_.all.empty()) devices_.all.front()->pin({});
  touched_bytes_ = 0;
  for (const auto& device : devices_.all) device->reserve(0);
  reserved_.clear();
  arena_.reset();
}

}  // namespace outcore::detail
