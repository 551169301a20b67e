/// For code that includes CUDA anyway: turns its status codes into errors.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <string>

#include "outcore/error.h"

namespace outcore {

inline void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  throw Error(ErrorKind::failed, std::string(call) + ": " + cudaGetErrorString(status));
}

inline void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(ErrorKind::failed, std::string(call) + ": " + cublasGetStatusString(status));
}

inline void check(cusolverStatus_t status, const char* call) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  throw Error(ErrorKind::failed, std::string(call) + ": cuSOLVER status " + std::to_string(status));
}

}  // namespace outcore
