// The real kernel source, on the CPU. Needs what base.cuh does, and VARIANT, a name from fibres.h.
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "fibres.h"

namespace {

#include "base.cuh"
#include "instructions.h"
// Each needs those before it.
#include "common.cuh"
#include "fragments.cuh"
#include "activations.cuh"
#include "formats.cuh"
#include "stream.cu"
#include "product.cu"
#include "pointwise.cu"
#include "routing.cu"
#include "attention.cu"

using namespace tokenroof;

#define EACH_FORMAT(X) X(F32) X(F16) X(BF16) X(Q8_0) X(Q4_0) X(Q4_K) X(Q5_K) X(Q6_K) X(IQ4_XS) X(MXFP4)
EACH_FORMAT(PRODUCT_KERNELS)

template <class... Args, size_t... I> void unpack(void (*kernel)(Args...), void** parameters, std::index_sequence<I...>) {
  kernel(*static_cast<Args*>(parameters[I])...);
}

template <class... Args> fibres::Kernel wrap(unsigned maxThreads, void (*kernel)(Args...)) {
  return {WARP, maxThreads, {sizeof(Args)...}, [kernel](void** parameters) { unpack(kernel, parameters, std::index_sequence_for<Args...>()); }};
}

}  // namespace

const fibres::Kernels& fibres::VARIANT() {
#define ONE(threads, name) {#name, wrap(threads, name)},
#define STREAM(name) ONE(streamThreads, stream_##name)
#define PRODUCT(F) ONE((productThreads<F, false>), gemv_##F) ONE((productThreads<F, true>), gemv_batch_##F) ONE(roundingThreads, round_##F)
  static const Kernels all{
      STREAM(empty) STREAM(read) STREAM(write) STREAM(copy) STREAM(triad) EACH_FORMAT(PRODUCT)
      ONE(pointwiseThreads, norm) ONE(pointwiseThreads, activation) ONE(pointwiseThreads, sum) ONE(pointwiseThreads, scan)
      ONE(routingThreads, route) ONE(attentionThreads, attention) ONE(attentionThreads, attention_store)};
  return all;
}
