/// Python's memory, lent to the engine as files.
#pragma once

#include <pybind11/pybind11.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "outcore/runtime.h"

namespace outcore::python {

/// An array whose elements follow each other in the file, in C order; and the shared mapping of a
/// file that holds it, if any, whose pages need not stay in the process once they are read.
using LentArray = std::pair<pybind11::buffer, std::optional<pybind11::buffer>>;

class Shelf {
 public:
  /// The file is read without the GIL.
  void lend(const std::string& name, const std::vector<LentArray>& arrays);
  /// Those who have opened it keep it.
  void take_back(const std::string& name) { files_.erase(name); }
  std::optional<LentFile> find(const std::filesystem::path& name) const;

 private:
  std::map<std::string, LentFile> files_;
  std::shared_ptr<std::mutex> reading_ = std::make_shared<std::mutex>();
};

}  // namespace outcore::python
