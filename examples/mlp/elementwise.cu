#include "elementwise.h"

namespace mlp {

using outcore::Index;

template <class Operation, class... Elements>
__global__ void apply(Operation operation, Index count, Elements*... arrays) {
  const Index n = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (n < count) operation(arrays[n]...);
}

template <class Operation, class... Elements>
void launch(CUstream_st* stream, Operation operation, Index count, Elements*... arrays) {
  apply<<<(count + 255) / 256, 256, 0, stream>>>(operation, count, arrays...);
}

template void launch(CUstream_st*, Relu, Index, float*);
template void launch(CUstream_st*, BackThroughRelu, Index, const float*, float*);
template void launch(CUstream_st*, Subtract, Index, const float*, float*);
template void launch(CUstream_st*, Adam, Index, const float*, float*, float*, float*);

}  // namespace mlp
