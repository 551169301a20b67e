#include "machine/hardware_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>

#include "machine/json_reader.h"
#include "outcore/error.h"

namespace outcore {
namespace {

using Json = JsonReader::Json;
using Reader = JsonReader;
using Unit = JsonReader::Unit;

constexpr int format_version = 1;
constexpr std::uintmax_t most_file_bytes = 256 * kib;

constexpr Unit gibibytes{gib, 1e-3, 1e6};
constexpr Unit microseconds{1e-6, 1e-2, 1e6};
constexpr Unit disk_rate{1e9, 1e-3, 1e4};
constexpr Unit data_rate{1e9, 1e-3, 1e5};
constexpr Unit core_gflops{1e9, 1e-2, 1e4};
constexpr Unit gpu_gflops{1e9, 1e-2, 1e7};

// Each of these lists an object's keys once, for a `Reader` and for a `Writer`.

template <class Side>
void keys_of(Side& side, Processor& processor, Unit gflops) {
  constexpr std::array names{"product", "triangular", "pivoting", "vector"};
  for (const Precision precision : all_precisions) {
    side.object(precision == Precision::float32 ? "single_gflops" : "double_gflops",
                [&](Side& rates) {
                  for (const Arithmetic kind : all_arithmetic) {
                    rates.figure(names[index(kind)], processor.rate(kind, precision), gflops);
                  }
                });
  }
  side.figure("memory_gb_per_s", processor.memory_rate, data_rate);
  side.figure("task_latency_us", processor.latency, microseconds);
}

template <class Side>
void keys_of(Side& side, Cpu& cpu) {
  side.text("model", cpu.model);
  side.figure("cores", cpu.cores, {1, 1, 4096});
  side.figure("memory_gib", cpu.memory, gibibytes);
  side.object("each_core", [&](Side& core) {
    keys_of(core, cpu.core, core_gflops);
    core.figure("first_touch_gb_per_s", cpu.first_touch_rate, data_rate);
    core.figure("speedup_alone", cpu.lone_speedup, {1, 1, 8});
    if (core.has("packing_share"))
      core.figure("packing_share", cpu.core.packing_share, {1, 0.01, 1});
  });
}

template <class Side>
void keys_of(Side& side, Disk& disk) {
  side.figure("read_gb_per_s", disk.read_rate, disk_rate);
  side.figure("write_gb_per_s", disk.write_rate, disk_rate);
  side.figure("latency_us", disk.latency, microseconds);
  side.figure("busy_us_per_request", disk.request_seconds, microseconds);
  if (side.has("core_us_per_request"))
    side.figure("core_us_per_request", disk.request_cpu_seconds, microseconds);
  side.figure("direct_gb_per_core_s", disk.direct_cpu_rate, disk_rate);
  side.figure("cached_gb_per_core_s", disk.cached_cpu_rate, disk_rate);
}

template <class Side>
void keys_of(Side& side, Gpu& gpu) {
  side.text("model", gpu.model);
  side.figure("memory_gib", gpu.memory, gibibytes);
  keys_of(side, gpu.processor, gpu_gflops);
  side.figure("upload_gb_per_s", gpu.upload_rate, data_rate);
  side.figure("download_gb_per_s", gpu.download_rate, data_rate);
  side.figure("pin_gb_per_s", gpu.pin_rate, data_rate);
  side.figure("start_s", gpu.start_seconds, {1, 1e-6, 600});
}

template <class Side>
void keys_of(Side& side, Cluster& cluster) {
  side.figure("nodes", cluster.nodes, {1, 1, most_nodes});
  side.figure("gb_per_s", cluster.rate, data_rate);
  side.figure("latency_us", cluster.latency, microseconds);
}

struct Writer {
  Json& json;

  /// It writes the optional keys too.
  static bool has(const char* /*key*/) { return true; }
  void text(const char* key, const std::string& value) { json[key] = value; }

  template <class Number>
  void figure(const char* key, Number value, Unit unit) {
    const double figure = std::clamp(static_cast<double>(value) / unit.size, unit.least, unit.most);
    if constexpr (std::is_same_v<Number, int>) {
      json[key] = std::lround(figure);
    } else {
      json[key] = Json::parse(fmt::format("{:.4g}", figure));
    }
  }

  template <class Fill>
  void object(const char* key, const Fill& fill) {
    Writer inner{json[key]};
    fill(inner);
  }
};

void read_link(Reader& link, Hardware& hardware) {
  double rate = 0;
  link.figure("gb_per_s", rate, data_rate);
  std::set<std::size_t> ends;
  for (const Json& end : link.list("gpus")) {
    if (!end.is_number_unsigned() || end >= hardware.gpus.size()) {
      link.refuse("gpus", fmt::format("names GPU {}, but there are {}, counted from 0",
                                      Reader::shown(end), hardware.gpus.size()));
    }
    ends.insert(end.get<std::size_t>());
  }
  if (ends.size() < 2) link.refuse("gpus", "must list two GPUs or more");
  for (const std::size_t a : ends) {
    for (const std::size_t b : ends) hardware.links[a][b] = a == b ? 0 : rate;
  }
}

void read_top(Reader& top, Hardware& hardware) {
  if (const Json& version = top.require("version"); version != format_version) {
    top.refuse("version", fmt::format("is {}, but this outcore reads version {}",
                                      Reader::shown(version), format_version));
  }
  top.text("name", hardware.name);
  for (const Json& source : top.list("sources")) {
    if (!source.is_string()) top.refuse("sources", "must hold only text, in quotes");
    hardware.sources.push_back(source.get<std::string>());
  }
  top.object("cpu", [&](Reader& cpu) { keys_of(cpu, hardware.cpu); });
  top.object("disk", [&](Reader& disk) { keys_of(disk, hardware.disk); });
  top.objects("gpus", [&](Reader& entry) {
    int count = 0;
    Gpu gpu;
    entry.figure("count", count, {1, 1, most_gpus});
    keys_of(entry, gpu);
    if (std::ssize(hardware.gpus) + count > most_gpus) {
      entry.refuse("count", fmt::format("makes more than {} GPUs in all", most_gpus));
    }
    while (count-- > 0) hardware.add_gpu(gpu);
  });
  top.objects("links", [&](Reader& link) { read_link(link, hardware); });
  if (top.has("cluster")) {
    top.object("cluster", [&](Reader& cluster) { keys_of(cluster, hardware.cluster); });
  }
}

Json parse(const std::filesystem::path& path) {
  const auto refuse = [&](const std::string& cause) {
    throw Error(ErrorKind::bad_input, path.string() + ": " + cause);
  };
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) refuse("not a regular file; a pipe must be saved first");
  if (error) refuse("cannot open: " + error.message());
  if (bytes > most_file_bytes) refuse("a machine file takes at most 256 KiB");
  std::ifstream file(path);
  if (!file) refuse("cannot open: " + std::generic_category().message(errno));
  return parse_json(path, std::string(std::istreambuf_iterator<char>(file), {}));
}

}  // namespace

Hardware read_hardware(const std::filesystem::path& path) {
  const std::string file = path.string();
  const Json json = parse(path);
  Hardware hardware;
  Reader(file, json, "").whole([&](Reader& top) { read_top(top, hardware); });
  return hardware;
}

std::string format_hardware(Hardware hardware) {
  Json json{{"version", format_version}, {"name", hardware.name}, {"sources", hardware.sources}};
  Writer top{json};
  top.object("cpu", [&](Writer& cpu) { keys_of(cpu, hardware.cpu); });
  top.object("disk", [&](Writer& disk) { keys_of(disk, hardware.disk); });
  json["gpus"] = Json::array();
  json["links"] = Json::array();
  for (std::size_t a = 0; a < hardware.gpus.size(); ++a) {
    Writer gpu{json["gpus"].emplace_back(Json{{"count", 1}})};
    keys_of(gpu, hardware.gpus[a]);
    for (std::size_t b = 0; b < a; ++b) {
      if (hardware.links[a][b] == 0) continue;
      Writer link{json["links"].emplace_back(Json{{"gpus", {b, a}}})};
      link.figure("gb_per_s", hardware.links[a][b], data_rate);
    }
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace outcore
