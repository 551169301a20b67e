/// Loads a plug-in that wraps a library. Its one function takes the caller's version of outcore,
/// and returns the plug-in's interface, or null for another version than its own.
#pragma once

#include <dlfcn.h>

#include <string>

#include "machine/host.h"
#include "outcore/error.h"

namespace outcore {

/// The plug-in stays loaded. If it cannot be loaded, the error is `complaint` and then the cause.
template <class Interface>
Interface& load_plugin(const char* file, const char* function, const std::string& complaint) {
  const std::filesystem::path path = find_plugin(file);
  // Python's packages bring their own copies of such libraries, whose symbols must stay apart.
  void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* entry = plugin != nullptr ? dlsym(plugin, function) : nullptr;
  if (entry == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): per thread in glibc
    throw Error(ErrorKind::bad_input, complaint + ": " + dlerror());
  }
  if (auto* loaded = reinterpret_cast<Interface* (*)(const char*)>(entry)(OUTCORE_VERSION))
    return *loaded;
  throw Error(ErrorKind::bad_input, path.string() + ": it belongs to another version of outcore");
}

}  // namespace outcore
