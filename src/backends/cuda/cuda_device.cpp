/// The CUDA back end: an arena, streams and events. Part of the plug-in.

#include <algorithm>
#include <future>
#include <memory>
#include <utility>
#include <vector>

#include "backends/cuda/plugin.h"
#include "outcore/cuda.h"

namespace outcore {
namespace {

/// Owns a CUDA handle, which `Destroy` frees.
template <class Handle, auto Destroy>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { reset(); }

  void reset() {
    if (handle_ != nullptr) Destroy(std::exchange(handle_, nullptr));
  }
  /// Where a create function puts the handle.
  Handle* slot() {
    reset();
    return &handle_;
  }
  Handle get() const { return handle_; }

 private:
  Handle handle_ = nullptr;
};

using DeviceMemory = Owned<void*, cudaFree>;

/// Runs `work` with a device current, on a thread of its own, so that the host program's thread
/// keeps the device that it had selected.
template <class Work>
auto on_device(int ordinal, const Work& work) {
  return std::async(std::launch::async,
                    [&] {
                      check(cudaSetDevice(ordinal), "cudaSetDevice");
                      return work();
                    })
      .get();
}

/// A stream whose thread sleeps while it waits.
class OwnedStream {
 public:
  OwnedStream() {
    check(cudaStreamCreateWithFlags(stream_.slot(), cudaStreamNonBlocking), "cudaStreamCreate");
    check(cudaEventCreateWithFlags(event_.slot(), cudaEventBlockingSync | cudaEventDisableTiming),
          "cudaEventCreate");
  }

  cudaStream_t stream() const { return stream_.get(); }

  void drain() const {
    check(cudaEventRecord(event_.get(), stream()), "cudaEventRecord");
    check(cudaEventSynchronize(event_.get()), "cudaEventSynchronize");
  }

  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
    check(cudaMemcpyAsync(to, from, bytes, kind, stream()), "cudaMemcpyAsync");
    drain();
  }

 private:
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Owned<cudaEvent_t, cudaEventDestroy> event_;
};

/// A stream for kernels. With its own handles and workspace, cuBLAS repeats its bits.
class Queue : public OwnedStream {
 public:
  Queue() {
    check(cudaMalloc(memory_.slot(), cublas_bytes + kernel_bytes), "cudaMalloc");
    check(cublasCreate(cublas_.slot()), "cublasCreate");
    // In this order: setting the stream resets the workspace.
    check(cublasSetStream(cublas_.get(), stream()), "cublasSetStream");
    check(cublasSetWorkspace(cublas_.get(), memory_.get(), cublas_bytes), "cublasSetWorkspace");
    check(cusolverDnCreate(cusolver_.slot()), "cusolverDnCreate");
    check(cusolverDnSetStream(cusolver_.get(), stream()), "cusolverDnSetStream");
    warm_up();
  }

  Stream for_kernels() const {
    return {stream(),
            cublas_.get(),
            cusolver_.get(),
            {static_cast<std::byte*>(memory_.get()) + cublas_bytes, kernel_bytes}};
  }

 private:
  static constexpr std::size_t cublas_bytes = 32 * mib;
  static constexpr std::size_t kernel_bytes = 32 * mib;

  /// The libraries load code and take memory on first use, which must precede the measuring.
  void warm_up() const {
    constexpr int n = 256;
    constexpr std::size_t elements = std::size_t{n} * n;
    auto* a = reinterpret_cast<double*>(for_kernels().workspace.data());
    auto* info = reinterpret_cast<int*>(a + 2 * elements);
    const double one = 1;
    check(cudaMemsetAsync(a, 0, kernel_bytes, stream()), "cudaMemsetAsync");
    check(cublasDgemm(cublas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &one,
                      a + elements, n),
          "cublasDgemm");
    check(cusolverDnDpotrf(cusolver_.get(), CUBLAS_FILL_MODE_UPPER, n, a, n, a + 3 * elements,
                           static_cast<int>(kernel_bytes / sizeof(double) - 3 * elements), info),
          "cusolverDnDpotrf");
    drain();
  }

  DeviceMemory memory_;
  Owned<cublasHandle_t, cublasDestroy> cublas_;
  Owned<cusolverDnHandle_t, cusolverDnDestroy> cusolver_;
};

class CudaDevice final : public Device {
 public:
  /// The device must be current.
  CudaDevice(int ordinal, int queues)
      : ordinal_(ordinal), copies_(3), queues_(static_cast<std::size_t>(queues)) {}
  ~CudaDevice() override {
    try {
      on_device(ordinal_, [this] {
        pinned_.reset();
        arena_.reset();
        queues_.clear();
        copies_.clear();
      });
    } catch (const std::exception&) {
      // The context is broken. The members' own destructors do what still can be done.
    }
  }
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;

  void reserve(std::uint64_t bytes) override {
    on_device(ordinal_, [&] {
      arena_.reset();
      if (bytes > 0) check(cudaMalloc(arena_.slot(), bytes), "cudaMalloc");
    });
  }

  std::byte* arena() override { return static_cast<std::byte*>(arena_.get()); }

  void pin(std::span<std::byte> host) override {
    on_device(ordinal_, [&] {
      pinned_.reset();
      if (host.empty()) return;
      // Portable, so that this one registration serves every GPU.
      check(cudaHostRegister(host.data(), host.size(), cudaHostRegisterPortable),
            "cudaHostRegister");
      *pinned_.slot() = host.data();
    });
  }

  void connect(Device& peer, double /*rate*/) override {
    on_device(ordinal_, [&] {
      const cudaError_t status =
          cudaDeviceEnablePeerAccess(static_cast<CudaDevice&>(peer).ordinal_, 0);
      // Without access, the driver stages a peer copy through the host: slower, but as right.
      if (status != cudaSuccess) cudaGetLastError();
    });
  }

  void upload(std::span<const std::byte> from, std::byte* to) override {
    select();
    copies_[0].copy(to, from.data(), from.size(), cudaMemcpyHostToDevice);
  }

  void download(const std::byte* from, std::span<std::byte> to) override {
    select();
    copies_[1].copy(to.data(), from, to.size(), cudaMemcpyDeviceToHost);
  }

  void receive(Device& peer, std::span<const std::byte> from, std::byte* to) override {
    select();
    check(cudaMemcpyPeerAsync(to, ordinal_, from.data(), static_cast<CudaDevice&>(peer).ordinal_,
                              from.size(), copies_[2].stream()),
          "cudaMemcpyPeerAsync");
    copies_[2].drain();
  }

  void fill(int queue, std::span<std::byte> bytes, std::byte value) override {
    select();
    const Queue& own = queues_[static_cast<std::size_t>(queue)];
    check(cudaMemsetAsync(bytes.data(), std::to_integer<int>(value), bytes.size(), own.stream()),
          "cudaMemsetAsync");
    own.drain();
  }

  void launch(int queue, const TaskInfo& task, const detail::Call& call) override {
    select();
    const Queue& own = queues_[static_cast<std::size_t>(queue)];
    detail::Call on_stream = call;
    on_stream.stream = own.for_kernels();
    try {
      task.cuda_kernel->run(*task.cuda_kernel, on_stream);
      check(cudaGetLastError(), "launching a CUDA kernel");
    } catch (...) {
      cudaStreamSynchronize(own.stream());
      throw;
    }
    own.drain();
  }

 private:
  /// For the executor's threads.
  void select() const { check(cudaSetDevice(ordinal_), "cudaSetDevice"); }

  int ordinal_;
  std::vector<OwnedStream> copies_;  ///< Uploads, downloads, and copies from peers.
  std::vector<Queue> queues_;
  DeviceMemory arena_;
  Owned<void*, cudaHostUnregister> pinned_;
};

int count_gpus() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

GpuFacts facts_of(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  return {properties.name, properties.totalGlobalMem};
}

bool are_peers(int a, int b) {
  int there = 0;
  int back = 0;
  check(cudaDeviceCanAccessPeer(&there, a, b), "cudaDeviceCanAccessPeer");
  check(cudaDeviceCanAccessPeer(&back, b, a), "cudaDeviceCanAccessPeer");
  return there != 0 && back != 0;
}

OpenedGpu open_current_gpu(int ordinal, int queues) {
  // A context's own size cannot be seen from inside it: this is the largest that is known.
  constexpr std::uint64_t context_bytes = 616 * mib;
  // The libraries load each kernel's code when it is first used.
  constexpr std::uint64_t late_bytes = 128 * mib;
  std::size_t before = 0;
  std::size_t after = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&before, &total), "cudaMemGetInfo");
  auto device = std::make_unique<CudaDevice>(ordinal, queues);
  check(cudaMemGetInfo(&after, &total), "cudaMemGetInfo");
  const std::uint64_t taken =
      std::min<std::uint64_t>(total - before, context_bytes) + before - std::min(before, after);
  return {std::move(device), taken + late_bytes,
          after - std::min<std::uint64_t>(after, late_bytes)};
}

OpenedGpu open_gpu(int ordinal, int queues) {
  return on_device(ordinal, [&] { return open_current_gpu(ordinal, queues); });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const CudaBackend outcore_cuda_backend{
    OUTCORE_VERSION, count_gpus, facts_of, are_peers, open_gpu};

}  // namespace outcore
