/// The sizes and speeds of a computer, in bytes and seconds: what a machine file holds. Speeds only
/// weigh choices and predictions, so a wrong one never makes a plan wrong.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "outcore/kernel.h"
#include "outcore/scalar.h"
#include "support/units.h"

namespace outcore {

constexpr std::array all_arithmetic{Arithmetic::product, Arithmetic::triangular,
                                    Arithmetic::pivoting, Arithmetic::vector};
constexpr std::array all_precisions{Precision::float32, Precision::float64};
constexpr int most_gpus = 64;

/// One core while all the others are busy too, or a whole GPU.
struct Processor {
  std::array<std::array<double, all_precisions.size()>, all_arithmetic.size()> flops{};
  double memory_rate = 0;
  double latency = 0;  ///< Of an empty task.
  /// Of a product on a core: the share of its memory traffic that its arithmetic does not hide.
  double packing_share = 1;

  double& rate(Arithmetic kind, Precision precision) {
    return flops[index(kind)][index(precision)];
  }
  double rate(Arithmetic kind, Precision precision) const {
    return flops[index(kind)][index(precision)];
  }
  bool operator==(const Processor&) const = default;
};

struct Cpu {
  std::string model;
  int cores = 1;
  std::uint64_t memory = 0;
  Processor core;
  double lone_speedup = 1;      ///< Of a core while the others idle.
  double first_touch_rate = 0;  ///< At which one core gets fresh pages from the system.
  bool operator==(const Cpu&) const = default;
};

struct Disk {
  double read_rate = 0;
  double write_rate = 0;
  double latency = 0;
  /// Bytes for each second of a core's time: with direct I/O, and through the page cache.
  double direct_cpu_rate = 0;
  double cached_cpu_rate = 0;
  /// What a request holds the disk for beside its bytes. Latencies overlap; these add up.
  double request_seconds = 0;
  double request_cpu_seconds = 0;  ///< What a request takes of a core, beside its bytes.
  bool operator==(const Disk&) const = default;
};

struct Gpu {
  std::string model;
  std::uint64_t memory = 0;
  Processor processor;
  double upload_rate = 0;
  double download_rate = 0;
  double pin_rate = 0;       ///< At which fresh host memory is made ready for copies.
  double start_seconds = 0;  ///< To load and start the libraries.
  bool operator==(const Gpu&) const = default;
};

/// Equal computers, with one rank each.
struct Cluster {
  int nodes = 1;
  double rate = 10e9;  ///< Of each node's link, each way.
  double latency = 5e-6;
  bool operator==(const Cluster&) const = default;
};
constexpr int most_nodes = 4096;

struct Hardware {
  std::string name;
  std::vector<std::string> sources;
  Cpu cpu;
  Disk disk;
  std::vector<Gpu> gpus;
  std::vector<std::vector<double>> links;  ///< Between each two GPUs, each way; 0 for none.
  Cluster cluster;

  /// Appends a GPU, with a link of `link_rate` to each of the others.
  void add_gpu(const Gpu& gpu, double link_rate = 0);
  /// The same computer with only these GPUs, in this order.
  Hardware with_gpus(const std::vector<int>& numbers) const;
  /// The `count` GPUs with the fastest links among them; of equal sets, the one that computes
  /// fastest.
  std::vector<int> best_connected(int count) const;

  bool operator==(const Hardware&) const = default;
};

/// Round figures for a computer that has not been measured. It has no GPU.
Hardware nominal_hardware();
Gpu nominal_gpu();
/// An emulated device that no file describes. Only its links hold it back.
Gpu unthrottled_gpu();
constexpr double nominal_peer_rate = 50e9;

}  // namespace outcore
