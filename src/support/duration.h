#pragma once

#include <chrono>
#include <string>

namespace outcore {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
  }

 private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

/// Writes a time for people: `4.20 s`, `3 min 20 s` or `2 h 5 min`.
std::string format_duration(double seconds);

}  // namespace outcore
