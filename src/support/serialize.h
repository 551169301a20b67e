/// Plain values and lists of them as bytes: what ranks tell each other, and a checkpoint's
/// manifest.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace outcore {

/// A value is its bytes. A string or a vector is its length in 64 bits, and then its elements.
class Packer {
 public:
  template <class... Values>
  Packer& operator()(const Values&... values) {
    (add(values), ...);
    return *this;
  }

  std::string bytes;

 private:
  template <class T>
  void add(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      add(std::uint64_t{value.size()});
      for (const auto& element : value) add(element);
    }
  }
};

template <class... Values>
std::string pack(const Values&... values) {
  return std::move(Packer()(values...).bytes);
}

/// Throws `std::out_of_range` where the bytes end too soon.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : left_(bytes) {}

  template <class... Values>
  Unpacker& operator()(Values&... values) {
    (take(values), ...);
    return *this;
  }

 private:
  template <class T>
  void take(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      const char* from = left_.data();
      left_ = left_.substr(sizeof value);
      std::memcpy(&value, from, sizeof value);
    } else {
      std::uint64_t count = 0;
      take(count);
      if (count > left_.size()) throw std::out_of_range("a list is longer than its bytes");
      value.resize(count);
      for (auto& element : value) take(element);
    }
  }

  std::string_view left_;
};

/// For names and fingerprints that are built up a word at a time.
constexpr std::uint64_t mix(std::uint64_t state, std::uint64_t word) {
  const auto scrambled = [](std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31U);
  };
  return scrambled(scrambled(state + 0x9e3779b97f4a7c15U) + word);
}

}  // namespace outcore
