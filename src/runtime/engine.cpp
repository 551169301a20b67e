#include "runtime/engine.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "backends/disk/output_file.h"
#include "backends/mpi/launch.h"
#include "machine/hardware_json.h"
#include "machine/host.h"
#include "machine/launcher.h"
#include "runtime/checkpointer.h"
#include "runtime/local_hardware.h"
#include "runtime/plan_runner.h"
#include "runtime/tracer.h"

namespace outcore::detail {
namespace {

/// What outcore adds to a process outside its arenas, plans and workers: code pages as they are
/// first run, the I/O threads and the readers' buffers. The tests of the budget check it.
constexpr std::uint64_t engine_bytes = 5 * mib;
/// The command line starts well below this, so that its least budget is the same in every run.
constexpr std::uint64_t least_process_bytes = 10 * mib;
/// The same once MPI has started, and what MPI's buffers grow by, in all and for each rank on the
/// host.
constexpr std::uint64_t least_rank_bytes = 24 * mib;
constexpr std::uint64_t mpi_bytes = 4 * mib;
constexpr std::uint64_t mpi_neighbour_bytes = 1 * mib;
/// What the reads of lent files may hold, such as the pages of a mapping.
constexpr std::uint64_t lending_bytes = 6 * mib;
constexpr std::uint64_t stack_bytes = 256 * kib;

std::uint64_t default_memory(bool whole_process, long sharers = 1) {
  return round_down(usable_memory() / 10 * 8 / sharers + (whole_process ? resident_bytes() : 0),
                    mib);
}

}  // namespace

Engine::Engine(Options runtime_options)
    : options(std::move(runtime_options)),
      plans_only(is_elsewhere()),
      device_choice(DeviceChoice::parse(options)),
      stress{.poison = options.check, .check_reads = options.check} {
  if (is_elsewhere()) {
    hardware = read_hardware(options.machine);
    memory = options.memory.value_or(round_down(hardware.cpu.memory / 10 * 8, mib));
    if (memory > hardware.cpu.memory) {
      throw Error(
          ErrorKind::bad_input,
          fmt::format(
              "the budget of {} is more than the {} of memory that {} has; give a smaller --memory",
              format_size(memory), format_size(hardware.cpu.memory), options.machine.string()));
    }
  } else {
    options.scratch = scratch_directory(options);
    const auto cached = cached_hardware(options.scratch);
    measured = cached.has_value();
    hardware = cached.value_or(nominal_hardware());
    join_team();
  }
  threads = options.threads > 0 ? options.threads : hardware.cpu.cores;
  for (const auto& [its_memory, its_threads] :
       team->gather_each(std::array<std::uint64_t, 2>{memory, std::uint64_t(threads)})) {
    memory = std::min(memory, its_memory);
    threads = std::min(threads, static_cast<int>(its_threads));
  }
  if (!options.checkpoints || plans_only) return;
  budget();  // It measures the process, which must not hold the checkpointer's buffers yet.
  checkpointer = std::make_unique<Checkpointer>(*this);
}

void Engine::join_team() {
  if (!options.alone) team = &launched_team();
  const auto& kept = options.checkpoints;
  if (team->size() > 1)
    require_same_job(*team,
                     kept ? "checkpoints in " + kept->folder.string() + "\n" + kept->job : "");
  const Seat seat = device_choice.seat = take_seat(*team);
  hardware.cpu.cores = seat.cores;
  hardware.cluster.nodes = team->size();
  if (seat.neighbours == team->size()) hardware.cluster.rate = hardware.cpu.core.memory_rate / 2;
  hardware.disk.read_rate /= seat.neighbours;
  hardware.disk.write_rate /= seat.neighbours;
  // Ranks that each have a job of their own share their host too.
  const auto sharers = team->size() > 1 ? seat.neighbours : find_launch().ranks_on_host;
  memory = options.memory ? *options.memory : default_memory(options.whole_process, sharers);
}

Engine::Engine(Engine& real, const Budget& imagined)
    : options(real.options),
      measured(real.measured),
      hardware(real.hardware),
      plans_only(true),
      memory(imagined.memory),
      threads(real.threads),
      budget_(imagined) {
  options.device_memory = imagined.device_memory;
}

Engine::~Engine() = default;

Runtime Engine::what_if(std::uint64_t other_memory,
                        std::optional<std::uint64_t> other_device_memory) {
  Budget imagined = budget();
  imagined.real_room = imagined.room_for_plans() - std::min(imagined.room_for_plans(), graph_bytes);
  imagined.memory = round_down(other_memory, mib);
  imagined.device_memory = other_device_memory;
  return Runtime(std::make_shared<Engine>(*this, imagined));
}

std::string Engine::origin_of_speeds() const {
  if (is_elsewhere()) return hardware.name.empty() ? options.machine.string() : hardware.name;
  const bool lacks_gpus = devices.plugin && hardware.gpus.empty();
  return measured && !lacks_gpus ? "this machine, as measured"
                                 : "nominal speeds; `outcore machine` measures this machine's";
}

Statistics Engine::statistics() const {
  Statistics statistics = totals;
  statistics.traffic.disk_read = meter->read;
  statistics.traffic.disk_write = meter->written;
  statistics.peak_bytes = std::max(totals.peak_bytes, peak_resident_bytes());
  return statistics;
}

File Engine::open_file(const std::filesystem::path& path) const {
  std::optional<LentFile> lent = options.lent ? options.lent(path) : std::nullopt;
  File file = lent ? File(std::move(*lent), path, meter) : File::open(path, meter);
  file.watch();
  return file;
}

std::shared_ptr<File> Engine::open_input(const std::filesystem::path& path) {
  auto file = std::make_shared<File>(open_file(path));
  if (tracer != nullptr && tracer->replaces(path)) {
    throw Error(
        ErrorKind::bad_input,
        path.string() + ": the trace or the report is one of the inputs, which are never changed");
  }
  comparer_.require_same(*team, *file, [this] { check_stop(); });
  std::erase_if(input_files, [](const auto& other) { return other.expired(); });
  input_files.push_back(file);
  if (checkpointer) checkpointer->note_input(path, file->stamp());
  return file;
}

std::vector<std::shared_ptr<const File>> Engine::take_inputs_read() const {
  std::vector<std::shared_ptr<const File>> files;
  for (const std::weak_ptr<const File>& input : input_files) {
    if (auto file = input.lock(); file && file->take_was_read()) files.push_back(std::move(file));
  }
  return files;
}

void Engine::check_output(const std::filesystem::path& path) const {
  if (!is_elsewhere()) check_output_path(path);
  protect_inputs(path);
}

void Engine::protect_inputs(const std::filesystem::path& path) const {
  const auto refuse = [&](const char* cause) {
    throw Error(ErrorKind::bad_input, fmt::format("{}: {}", path.string(), cause));
  };
  if (tracer != nullptr && tracer->replaces(path)) {
    refuse("the output cannot also be the trace or the report");
  }
  if (input_sources.would_change_folder(path))
    refuse("the output lies in one of the inputs, which are never changed");
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return;
  const std::pair<std::uint64_t, std::uint64_t> identity{status.st_dev, status.st_ino};
  const auto is_target = [&](const std::weak_ptr<const File>& input) {
    const auto file = input.lock();
    return file && file->identity() == identity;
  };
  if (std::any_of(input_files.begin(), input_files.end(), is_target) ||
      is_same_output(path, options.machine) || is_same_output(path, options.emulate)) {
    refuse("the output is one of the inputs, which are never changed");
  }
}

Budget& Engine::budget() {
  if (budget_) return *budget_;
  Budget own = is_elsewhere() ? described_budget() : real_budget();
  if (options.lent) own.base += lending_bytes;
  own.has_checkpoints = options.checkpoints.has_value();
  if (own.has_checkpoints) own.base += Staging::bytes + mib;
  if (own.machine.ranks() > 1)
    own.base += mpi_bytes + mpi_neighbour_bytes * device_choice.seat.neighbours;
  agree_on(*team, own);
  return budget_.emplace(std::move(own));
}

Budget Engine::described_budget() {
  devices = imagine_devices(device_choice, hardware, memory);
  Budget budget{round_down(memory, mib), engine_bytes,   stack_bytes,     threads,
                options.device_memory,   devices.limits, devices.machine, default_memory(false)};
  if (options.whole_process)
    budget.base += hardware.cluster.nodes > 1 ? least_rank_bytes : least_process_bytes;
  if (budget.has_gpus()) budget.base += cuda_host_bytes;
  return budget;
}

Budget Engine::real_budget() {
  const std::uint64_t before = resident_bytes();
  const std::size_t warned = warnings.size();
  devices = open_devices(device_choice, hardware, memory, warnings);
  const std::uint64_t after = std::max(before, resident_bytes());

  std::uint64_t base = engine_bytes;
  if (options.whole_process) {
    // A MiB or more of outcore's own code has run by now, and `engine_bytes` counts it.
    const auto counted = [this](std::uint64_t bytes) {
      return std::max(team->size() > 1 ? least_rank_bytes : least_process_bytes,
                      round_up(bytes - std::min(bytes, mib), mib));
    };
    base += counted(before);
    base_drift = counted(before + 512 * kib) - counted(before);
  }
  // The CUDA libraries stay loaded even if no GPU turned out to be usable. In use, they go on
  // growing as they load kernels.
  // Without them, what a host program has grown by is the doing of its other threads.
  const bool counts = options.whole_process || devices.plugin || warnings.size() > warned;
  const std::uint64_t grown = counts ? round_up(round_down(after - before, mib), 64 * mib) : 0;
  base += devices.plugin ? std::max(cuda_host_bytes, grown / 2 * 3) : grown;
  // Where every mapping gets huge pages, a stack and both ends of a BLAS buffer are rounded up.
  const std::uint64_t rounding = huge_pages_everywhere() ? 2 * huge_page_bytes : 0;
  return {round_down(memory, mib), base,           stack_bytes + rounding, threads,
          options.device_memory,   devices.limits, devices.machine};
}

void Engine::check_stop() const {
  if (team->is_alarmed()) throw Alarm();
  if (!is_told_to_stop()) return;
  if (!checkpointer) throw Error(ErrorKind::interrupted, "interrupted");
  if (!checkpointer->has_unsaved_work()) throw checkpointer->suspension();
}

void Engine::warn(std::string message) {
  if (std::find(warnings.begin(), warnings.end(), message) == warnings.end()) {
    warnings.push_back(std::move(message));
  }
}

void Engine::adapt_layout(const Demand& demand) {
  const bool holds_data =
      std::any_of(live_arrays.begin(), live_arrays.end(),
                  [](const ArrayState* array) { return !array->copies.empty(); });
  if (!holds_data) scratch.reset();
  const Layout wanted = budget().layout(demand);
  const bool present_will_do = holds_data && budget().admits(layout, demand);
  if (wanted == layout || (present_will_do && wanted.window_entries <= layout.window_entries))
    return;
  if (can_resize_in_place(wanted)) {
    arena->limit(wanted.machine[MemoryId::host].capacity);
  } else if (present_will_do) {
    return;
  } else {
    vacate();
  }
  layout = wanted;
  ++epoch;
}

bool Engine::can_resize_in_place(const Layout& wanted) const {
  if (!arena) return false;
  const auto devices_of = [](const Layout& of) {
    return of.machine.memories.begin() + index(MemoryId::first_device);
  };
  return round_up(touched_bytes_, huge_page_bytes) <= wanted.machine[MemoryId::host].capacity &&
         std::equal(devices_of(wanted), wanted.machine.memories.end(), devices_of(layout));
}

void Engine::make_room_for_graphs() {
  if (!arena || graph_bytes <= layout.planning) return;
  const std::uint64_t capacity = layout.machine[MemoryId::host].capacity;
  const std::uint64_t untouched =
      capacity - std::min(capacity, round_up(touched_bytes_, huge_page_bytes));
  if (graph_bytes > layout.planning + untouched) vacate();
}

void Engine::vacate() {
  if (!arena) return;
  const TaskGraph nothing;
  std::vector<ArrayState*> arrays;
  BlockTable blocks;
  const std::vector<Location> start = locate(live_arrays, arrays, blocks);
  if (!start.empty()) {
    const Problem problem{nothing, blocks, layout.machine, {}, {}, start, 1, true};
    provide(verify_and_summarise(problem).high_water);
    PlanRunner(*this, problem, arrays, [this](const Executor::Tally&) { check_stop(); }).run();
  }
  release_arenas();
}

void Engine::release_arenas() {
  if (!devices.all.empty()) devices.all.front()->pin({});
  touched_bytes_ = 0;
  for (const auto& device : devices.all) device->reserve(0);
  arena.reset();
}

void Engine::check_scratch_in_ram(std::uint64_t bytes) {
  const std::uint64_t present = scratch->file().size();
  if (bytes <= present) return;
  const std::string cost =
      fmt::format("{} is in RAM, so the scratch file takes {} of memory outside the budget",
                  options.scratch.string(), format_size(bytes));
  const std::uint64_t untouched = layout.machine[MemoryId::host].capacity -
                                  std::min(layout.machine[MemoryId::host].capacity, touched_bytes_);
  if ((bytes - present + untouched) * device_choice.seat.neighbours > usable_memory()) {
    throw Error(ErrorKind::failed,
                cost + ", which is more than is free; give --scratch a folder on a disk");
  }
  warn(cost);
}

void Engine::provide(const std::vector<std::uint64_t>& high_water) {
  if (const std::uint64_t bytes = high_water[index(MemoryId::disk)]; bytes > 0) {
    if (!scratch) scratch.emplace(options.scratch, meter);
    if (is_in_ram(options.scratch)) check_scratch_in_ram(bytes);
    scratch->file().allocate(bytes);
    totals.scratch_bytes = std::max(totals.scratch_bytes, bytes);
  }
  if (!arena) {
    for (std::size_t device = 0; device < devices.all.size(); ++device) {
      devices.all[device]->reserve(layout.machine[Machine::device(device)].capacity);
    }
    arena.emplace(memory);
    arena->limit(layout.machine[MemoryId::host].capacity);
  }
  if (high_water[index(MemoryId::host)] <= touched_bytes_) return;
  if (!devices.all.empty())
    devices.all.front()->pin({arena->data(), high_water[index(MemoryId::host)]});
  touched_bytes_ = high_water[index(MemoryId::host)];
}

}  // namespace outcore::detail
