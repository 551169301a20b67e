/// The half of `Checkpointer` that resumes.

#include "checkpoint/checkpointer.h"

#include <fmt/core.h>

#include "checkpoint/remainder.h"

namespace outcore::detail {
namespace {

bool has_work_to_keep(const TaskGraph& graph) {
  for (std::uint32_t task = 0; task < graph.size(); ++task) {
    if (graph[TaskId{task}].role == Role::plain) return true;
  }
  return false;
}

/// The first line that only one of the two has.
std::string difference(const std::string& job, const std::string& earlier) {
  for (const auto& [one, other] : {std::tie(earlier, job), std::tie(job, earlier)}) {
    for (std::size_t first = 0, end = 0; first < one.size(); first = end + 1) {
      end = std::min(one.find('\n', first), one.size());
      const std::string line = one.substr(first, end - first);
      if (('\n' + other + '\n').find('\n' + line + '\n') != std::string::npos) continue;
      return fmt::format(" (it was made {} {})", &one == &job ? "without" : "with", line);
    }
  }
  return "";
}

}  // namespace

Checkpointer::Checkpointer(Setup setup)
    : setup_(std::move(setup)),
      team_(setup_.team),
      folder_(setup_.options.folder, setup_.meter),
      committed_(take_over()),
      blocks_(folder_, staging_, committed_),
      logs_(folder_, committed_, team_.rank()) {
  present_.job = setup_.options.job;
  setup_.totals.resumed = resumed_pass_.has_value();
  verify();
}

Manifest Checkpointer::take_over() {
  if (const auto every = setup_.options.every_seconds; every && !(*every > 0)) {
    throw Error(ErrorKind::bad_input,
                fmt::format("checkpoints cannot come every {} seconds: give more than 0", *every));
  }
  if (team_.leads()) folder_.lock();
  team_.gather();
  if (!folder_.is_locked()) refuse("all ranks must see this folder, and this one does not");
  const std::optional<Manifest> found = folder_.read_manifest(setup_.memory);
  if (!found) return {};
  if (found->job != setup_.options.job)
    refuse("the checkpoint is of other options" + difference(setup_.options.job, found->job));
  resumed_pass_ = found->pass;
  return *found;
}

void Checkpointer::verify() {
  const std::size_t logs = committed_.logs.size();
  staging_.for_each(
      logs + committed_.records.size(), [&](std::size_t n, std::span<std::byte> buffer) {
        if (n % team_.size() != static_cast<std::size_t>(team_.rank())) return;
        if (is_told_to_stop()) throw suspension();
        n < logs ? logs_.verify(n, buffer) : blocks_.verify(committed_.records[n - logs], buffer);
      });
  team_.gather();
}

void Checkpointer::refuse(const std::string& cause) const {
  throw Error(ErrorKind::bad_input, fmt::format("{}: {}. It was left as it is; name another folder",
                                                folder_.name(), cause));
}

void Checkpointer::check_stop() const {
  if (team_.is_alarmed()) throw Alarm();
  if (is_told_to_stop() && !has_unsaved_work_) throw suspension();
}

Error Checkpointer::suspension() const {
  return {ErrorKind::suspended,
          fmt::format("stopped; run the same command again to go on from {}", folder_.name())};
}

void Checkpointer::note_input(const std::filesystem::path& path, const FileStamp& stamp) {
  const auto is_same = [&](const Opened& other) {
    return other.path == path && !other.fingerprint;
  };
  if (std::ranges::none_of(inputs_, is_same)) inputs_.push_back({path, stamp});
}

void Checkpointer::note_input(const std::string& name, Manifest::Input fingerprint) {
  const auto is_same = [&](const Opened& other) {
    return other.path == name && other.fingerprint == fingerprint;
  };
  if (std::ranges::none_of(inputs_, is_same)) inputs_.push_back({name, {}, fingerprint});
}

std::optional<Manifest::Input> Checkpointer::earlier_input() const {
  if (inputs_.size() >= committed_.inputs.size()) return std::nullopt;
  return committed_.inputs[inputs_.size()];
}

void Checkpointer::check_inputs() {
  for (std::size_t n = present_.inputs.size(); n < inputs_.size(); ++n) {
    present_.inputs.push_back(fingerprint(inputs_[n]));
    if (n < committed_.inputs.size() && committed_.inputs[n] != present_.inputs[n]) {
      refuse(
          fmt::format("the checkpoint is of other inputs ({} differs)", inputs_[n].path.string()));
    }
  }
  if (!present_.pins.empty()) return;
  present_.pins.push_back(setup_.processors());
  if (!committed_.pins.empty() && committed_.pins[0] != present_.pins[0])
    refuse("the checkpoint is of other options (it was made on " + committed_.pins[0] + ")");
}

std::optional<std::string> Checkpointer::pinned_processors() const {
  const std::vector<std::string>& pins = present_.pins.empty() ? committed_.pins : present_.pins;
  return pins.empty() ? std::nullopt : std::optional(pins.front());
}

Manifest::Input Checkpointer::fingerprint(const Opened& opened) {
  if (opened.fingerprint) return *opened.fingerprint;
  File file = setup_.open_file(opened.path);
  // The checksum must be of the contents that the run works on.
  if (file.stamp().inode != opened.stamp.inode ||
      !file.stamp().has_contents_of(opened.stamp, opened.path))
    throw_changed(opened.path);
  file.go_direct();
  const std::uint64_t units = (file.size() + checksum_unit - 1) / checksum_unit;
  const std::uint64_t first = units * team_.rank() / team_.size();
  std::atomic<std::uint64_t> own = 0;
  staging_.for_each(units * (team_.rank() + 1) / team_.size() - first,
                    [&](std::size_t n, std::span<std::byte> buffer) {
                      check_stop();
                      const std::uint64_t offset = (first + n) * checksum_unit;
                      own += checksum(buffer.first(file.read(offset, buffer)), offset);
                    });
  Manifest::Input input{file.size(), 0};
  for (const std::uint64_t part : team_.gather_each(own.load())) input.checksum += part;
  return input;
}

std::string Checkpointer::pin(const std::function<std::string()>& choose) {
  check_inputs();
  const std::size_t number = present_.pins.size();
  return present_.pins.emplace_back(number < committed_.pins.size() ? committed_.pins[number]
                                                                    : choose());
}

bool Checkpointer::pin_if_begun_with(const std::string& fact) {
  check_inputs();
  const std::size_t number = present_.pins.size();
  if (resumed_pass_ && (number >= committed_.pins.size() || committed_.pins[number] != fact))
    return false;
  present_.pins.push_back(fact);
  return true;
}

LogId Checkpointer::open_output() {
  return *open_logs_.insert(static_cast<LogId>(++present_.outputs)).first;
}

bool Checkpointer::was_published(LogId output) const {
  const auto& open = committed_.open_outputs;
  return output != host_log && output <= committed_.outputs &&
         std::find(open.begin(), open.end(), output) == open.end();
}

void Checkpointer::close_output(LogId output) {
  open_logs_.erase(output);
  logs_.close(output);
}

Checkpointer::Pass Checkpointer::begin_pass(const TaskGraph& graph,
                                            std::span<BlockState* const> states,
                                            std::span<const std::pair<TaskId, LogId>> logged_tasks,
                                            Statuses statuses) {
  check_inputs();
  const bool counts = has_work_to_keep(graph);
  const std::uint64_t number = present_.pass = next_pass_;
  next_pass_ += counts ? 1 : 0;
  const bool is_past = number < resumed_pass_;
  can_write_ = counts && !is_past;
  has_unsaved_work_ = has_unsaved_work_ || can_write_;
  logs_.turn_to(number);
  restored_.clear();

  std::vector<Version> start;
  std::vector<bool> absent;
  for (const BlockState* state : states) {
    start.push_back(state->version);
    absent.push_back(state->absent);
  }
  Pass pass{trace_lineage(graph, number, std::move(start), logged_tasks)};
  const auto leave = [&](const std::vector<Version>& held) {
    for (std::size_t block = 0; block < states.size(); ++block) {
      BlockState& state = *states[block];
      if (state.absent && state.version == pass.lineage.end[block]) restored_.push_back(&state);
      state.version = pass.lineage.end[block];
      state.absent = is_named(state.version) && held[block] != state.version;
    }
  };
  const auto& failed = committed_.failed_passes;
  if (const auto at = std::find(failed.begin(), failed.end(), number);
      counts && is_past && at != failed.end()) {
    std::vector<Version> held = pass.lineage.start;
    for (std::size_t block = 0; block < held.size(); ++block)
      held[block] = absent[block] ? unnamed : held[block];
    leave(held);
    present_.failed_passes.push_back(number);
    const std::string& packed = committed_.failures[at - failed.begin()];
    if (!is_packed_failure(packed, statuses))
      throw_damaged(folder_.name(), "a failure that it records cannot be read");
    std::rethrow_exception(unpack_failure(present_.failures.emplace_back(packed), statuses));
  }
  if (!(number <= resumed_pass_) && std::find(absent.begin(), absent.end(), true) == absent.end()) {
    return leave(pass.lineage.end), pass;
  }
  auto left = remainder_of(
      graph, pass.lineage, absent,
      {is_past, [this](Version version) { return committed_.find(version) != nullptr; },
       [this](Version version) { return logs_.has(version); },
       [this](LogId output) { return was_published(output); }});
  if (!left) refuse("the checkpoint does not fit this job's tasks");
  leave(left->lineage.end);
  if (left->is_all) return {std::move(left->lineage)};
  return {std::move(left->lineage), std::move(left->graph)};
}

void Checkpointer::note_failure(const std::exception_ptr& failure, Statuses statuses) {
  for (BlockState* state : restored_) state->absent = true;
  if (!std::exchange(can_write_, false) || is_stop(failure)) return;
  present_.failed_passes.push_back(present_.pass);
  present_.failures.push_back(pack_failure(failure, statuses));
}

void Checkpointer::restore_or_log(const Problem& problem, const Lineage& lineage, TaskId task,
                                  std::span<const Buffer> buffers) {
  const auto operands = problem.graph.operands(task);
  const auto changes = lineage.of(problem.graph, task);
  const auto bytes_of = [&](std::size_t n) {
    return std::span(static_cast<std::byte*>(buffers[n].data),
                     problem.blocks.content_bytes(operands[n].block));
  };
  if (problem.graph[task].role == Role::restore) {
    const std::shared_lock lock(committing_);
    const Record* record = committed_.find(changes[0].after);
    if (record == nullptr) return logs_.read(changes[0].after, bytes_of(0));
    if (record->bytes != problem.blocks[operands[0].block].bytes)
      refuse("the checkpoint does not fit this job's blocks");
    return blocks_.read(*record, bytes_of(0).data());
  }
  const LogId log = lineage.tasks[index(task)].log;
  if (log == no_log || (log == host_log && !team_.leads())) return;
  for (std::size_t n = 0; n < operands.size(); ++n) {
    if (needs_contents(operands[n].mode) && is_named(changes[n].before))
      logs_.append(log, changes[n].before, bytes_of(n));
  }
}

void Checkpointer::finish() {
  team_.gather();
  if (team_.leads()) folder_.remove_manifest();
}

}  // namespace outcore::detail
