/// What training does to single elements. Both the CPU's loops and the CUDA kernel call these.
#pragma once

#include <cmath>

#include "outcore/view.h"

#ifdef __CUDACC__
#define MLP_ANYWHERE __host__ __device__
#else
#define MLP_ANYWHERE
#endif

struct CUstream_st;

namespace mlp {

struct Relu {
  MLP_ANYWHERE void operator()(float& x) const { x = x > 0 ? x : 0; }
};

struct BackThroughRelu {
  MLP_ANYWHERE void operator()(float x, float& delta) const { delta = x > 0 ? delta : 0; }
};

struct Subtract {
  MLP_ANYWHERE void operator()(float target, float& y) const { y -= target; }
};

/// Kingma and Ba (ICLR 2015), with their corrections of the bias folded into the rate.
struct Adam {
  float rate;

  MLP_ANYWHERE void operator()(float gradient, float& m, float& v, float& w) const {
    m = 0.9F * m + 0.1F * gradient;
    v = 0.999F * v + 0.001F * gradient * gradient;
    w -= rate * m / (sqrtf(v) + 1e-8F);
  }
};

/// Queues `operation` for `count` elements in device memory.
template <class Operation, class... Elements>
void launch(CUstream_st* stream, Operation operation, outcore::Index count, Elements*... arrays);

}  // namespace mlp
