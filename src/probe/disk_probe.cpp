#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <thread>

#include "backends/cpu/arena.h"
#include "backends/disk/checksum.h"
#include "backends/disk/scratch_file.h"
#include "plan/lanes.h"
#include "probe/probes.h"
#include "probe/timing.h"
#include "workloads/dense/scalars.h"

namespace outcore::probe {
namespace {

constexpr std::uint64_t piece_bytes = 2 * mib;
constexpr std::uint64_t file_bytes = 256 * mib;
constexpr std::uint64_t small_bytes = 4 * page_bytes;
constexpr double seconds_of_small_reads = 0.03;

struct Pass {
  std::uint64_t bytes;
  double rate;
  double cpu_rate;
};

/// Calls `transfer(offset, buffer)` on the executor's number of threads, from the start of the file
/// to `end`, or for as long as a slow disk is given.
template <class Transfer>
Pass time_pass(const Arena& buffers, std::uint64_t end, const Transfer& transfer) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(120);
  std::atomic<std::uint64_t> next = 0;
  const std::clock_t cpu_before = std::clock();
  const double seconds = seconds_of([&] {
    on_threads(scratch_threads, [&](int n) {
      const std::span buffer(buffers.data() + n * piece_bytes, piece_bytes);
      do {
        const std::uint64_t offset = next.fetch_add(piece_bytes);
        if (offset >= end) return;
        transfer(offset, buffer);
      } while (std::chrono::steady_clock::now() < deadline);
    });
  });
  const std::uint64_t bytes = std::min(next.load(), end);
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_before + 1) / CLOCKS_PER_SEC;
  return {bytes, static_cast<double>(bytes) / seconds, static_cast<double>(bytes) / cpu_seconds};
}

/// The time of one read, while so many threads ask at once.
double time_small_reads(ScratchFile& file, const Arena& buffers, std::uint64_t end,
                        std::size_t threads) {
  std::vector<double> means(threads);
  on_threads(static_cast<int>(threads), [&](std::size_t thread) {
    std::vector<double> waits;
    for (double spent = 0; spent < seconds_of_small_reads;) {
      const std::uint64_t at = (waits.size() * threads + thread) * 1543 * small_bytes % end;
      spent += waits.emplace_back(seconds_of([&] {
        file.read(at, {buffers.data() + thread * small_bytes, small_bytes});
      }));
    }
    means[thread] =
        std::accumulate(waits.begin(), waits.end(), 0.0) / static_cast<double>(waits.size());
  });
  return median(means);
}

/// Reads the clock on one core until it is stopped, and adds up the gaps between the readings.
void add_up_gaps(const std::stop_token& stop, int core, double* gaps) {
  constexpr double longest_reading = 1e-6;
  cpu_set_t mask{};
  CPU_SET(core, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
  const Stopwatch watch;
  for (double last = 0; !stop.stop_requested();) {
    const double now = watch.seconds();
    if (now - last > longest_reading) *gaps += now - last;
    last = now;
  }
}

/// How many cores' time is taken away from busy workers while `work` runs. That is more than its
/// threads are charged for, since it includes interrupts and what a hypervisor takes.
template <class Work>
double cores_taken_by(const Work& work) {
  const std::vector<int> cores = allowed_cores();
  std::vector<double> gaps(std::min<std::size_t>(cores.size(), usable_cores()));
  std::vector<std::jthread> workers;
  workers.reserve(gaps.size());
  for (std::size_t n = 0; n < gaps.size(); ++n)
    workers.emplace_back(add_up_gaps, cores[n], &gaps[n]);
  const double seconds = seconds_of(work);
  for (std::jthread& worker : workers) worker.request_stop();
  workers.clear();
  return std::accumulate(gaps.begin(), gaps.end(), 0.0) / seconds;
}

/// The time that one checked read of so many bytes takes from the workers.
double load_of_a_read(ScratchFile& file, const Arena& buffers, std::uint64_t end,
                      std::uint64_t bytes) {
  const double by_others =
      cores_taken_by([] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); });
  std::atomic<std::uint64_t> reads = 0;
  const Stopwatch watch;
  const double taken = cores_taken_by([&] {
    on_threads(2, [&](int n) {
      ask_for_prompt_wakeups();
      const std::span buffer(buffers.data() + n * piece_bytes, bytes);
      do {
        file.read(reads++ * 1543 * bytes % end, buffer);
        checksum(buffer);
      } while (watch.seconds() < seconds_of_small_reads);
    });
  });
  return (taken - by_others) * watch.seconds() / static_cast<double>(reads);
}

/// Two sizes of read tell the cost of a byte from that of a request.
void fit_load_on_cores(Disk& disk, ScratchFile& file, const Arena& buffers, std::uint64_t end,
                       const Poll& poll) {
  std::vector<double> large;
  std::vector<double> small;
  for (int round = 0; round < 5; ++round) {
    poll();
    large.push_back(load_of_a_read(file, buffers, end, piece_bytes));
    small.push_back(load_of_a_read(file, buffers, end, small_bytes));
  }
  const double for_a_byte = (median(large) - median(small)) / (piece_bytes - small_bytes);
  disk.direct_cpu_rate = 1 / std::max(for_a_byte, 1 / disk.direct_cpu_rate);
  disk.request_cpu_seconds = std::max(0.0, median(small) - small_bytes / disk.direct_cpu_rate);
}

/// A small read takes the latency, and the disk's time for each read under way.
void fit_small_reads(Disk& disk, double alone, double together) {
  const double for_bytes = small_bytes / disk.read_rate;
  disk.request_seconds = std::max((together - alone) / (file_threads - 1) - for_bytes, 0.0);
  disk.latency = std::max(alone - disk.request_seconds - for_bytes, alone / 10);
}

}  // namespace

Disk probe_disk(const std::filesystem::path& scratch, const Poll& poll) {
  const Arena buffers(scratch_threads * piece_bytes);
  // Some file systems compress.
  auto* values = reinterpret_cast<double*>(buffers.data());
  for (std::uint64_t n = 0; n < scratch_threads * piece_bytes / sizeof(double); ++n) {
    values[n] = dense::random_at(0, n);
  }
  ScratchFile file(scratch, std::make_shared<DiskMeter>());
  file.file().allocate(file_bytes);
  const auto write = [&](std::uint64_t at, std::span<std::byte> from) { file.write(at, from); };
  const auto read = [&](std::uint64_t at, std::span<std::byte> to) { file.read(at, to); };

  std::vector<double> writing;
  std::vector<double> reading;
  std::vector<double> cpu_rates;
  std::vector<double> alone;
  std::vector<double> together;
  std::uint64_t written = file_bytes;
  for (int round = 0; round < 5; ++round) {
    poll();
    const Pass out = time_pass(buffers, written, write);
    written = out.bytes;
    const Pass in = time_pass(buffers, written, read);
    writing.push_back(out.rate);
    reading.push_back(in.rate);
    cpu_rates.push_back(2 / (1 / out.cpu_rate + 1 / in.cpu_rate));
    alone.push_back(time_small_reads(file, buffers, written, 1));
    together.push_back(time_small_reads(file, buffers, written, file_threads));
  }

  // As an output is written.
  Descriptor descriptor(dup(file.file().fd()));
  fcntl(descriptor.get(), F_SETFL, 0);
  const File cached(std::move(descriptor), file.file().name(), std::make_shared<DiskMeter>());
  const Pass through_cache =
      time_pass(buffers, written, [&](std::uint64_t at, std::span<std::byte> from) {
        cached.write(at, from);
        cached.settle(at, from.size());
      });
  Disk disk{median(reading), median(writing), 0, median(cpu_rates), through_cache.cpu_rate};
  fit_small_reads(disk, median(alone), median(together));
  fit_load_on_cores(disk, file, buffers, written, poll);
  return disk;
}

}  // namespace outcore::probe
