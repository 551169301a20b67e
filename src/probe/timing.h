#pragma once

#include <algorithm>
#include <future>
#include <numeric>
#include <vector>

#include "support/duration.h"

#include "machine/host.h"

namespace outcore::probe {

template <class Work>
double seconds_of(const Work& work) {
  const Stopwatch watch;
  work();
  return watch.seconds();
}

/// These two need at least one sample.
inline double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

/// A core that is shared runs now fast and now slow, and a long run sees the mean of that. The
/// slowest tenth is left out, for the samples that were interrupted.
inline double trimmed_mean(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  samples.resize(samples.size() - samples.size() / 10);
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

/// Calls `work(n)` for each n below `count`, each on a thread of its own.
template <class Work>
void on_threads(int count, const Work& work) {
  std::vector<std::future<void>> threads;
  threads.reserve(static_cast<std::size_t>(count));
  const auto as_worker = [&work](int n) {
    hold_openmp_blas_to_one_thread();
    work(n);
  };
  for (int n = 0; n < count; ++n) threads.push_back(std::async(std::launch::async, as_worker, n));
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace outcore::probe
