// What several kernels need.

namespace tokenroof {

DEVICE float asFloat(u32 bits) { return __builtin_bit_cast(float, bits); }
DEVICE u32 asBits(float value) { return __builtin_bit_cast(u32, value); }
DEVICE u32 packHalves(float low, float high) { return floatToHalf(low) | floatToHalf(high) << 16; }
DEVICE u32 lesser(u32 a, u32 b) { return a < b ? a : b; }
DEVICE float greater(float a, float b) { return __builtin_fmaxf(a, b); }
DEVICE float squares(Float4 v) { return v[0] * v[0] + v[1] * v[1] + v[2] * v[2] + v[3] * v[3]; }
DEVICE float peak(Float4 v) {
  return greater(greater(__builtin_fabsf(v[0]), __builtin_fabsf(v[1])), greater(__builtin_fabsf(v[2]), __builtin_fabsf(v[3])));
}

DEVICE u32 laneIndex() { return threadIndex() % WARP; }
DEVICE u32 warpIndex() { return sameInWarp(threadIndex() / WARP); }  // the whole warp must call it
template <class T> DEVICE T* sharedAt(u32 bytes) { return (T*)((u8*)sharedChunks + bytes); }

constexpr float log2OfE = 1.44269504f;

// Divisor divides by a multiplication. It is exact while the dividend times the divisor is below 2^31.
struct Divisor {
  u32 inverse;
  DEVICE explicit Divisor(u32 by) : inverse(0x7fffffffu / by + 1) {}
  DEVICE u32 quotient(u32 dividend) const { return u64(2 * dividend) * inverse >> 32; }
};

// These give each lane the result over its run of so many lanes. The whole warp must call them.
template <int Lanes> DEVICE float sumOver(float value) {
  UNROLL for (int mask = 1; mask < Lanes; mask *= 2) value += asFloat(shuffleXor(asBits(value), mask));
  return value;
}
template <int Lanes> DEVICE float maxOver(float value) {
  UNROLL for (int mask = 1; mask < Lanes; mask *= 2) value = greater(value, asFloat(shuffleXor(asBits(value), mask)));
  return value;
}

// Four signed bytes, of values times a factor.
DEVICE u32 roundToBytes(Float4 values, float factor) {
  u32 bytes = 0;
  UNROLL for (int i = 0; i < 4; i++) bytes |= (int(__builtin_rintf(values[i] * factor)) & 0xffu) << 8 * i;
  return bytes;
}
DEVICE float factorToBytes(float peak) { return 127 * reciprocal(greater(peak, 1e-30f)); }

// lastToArrive is true in the last of so many blocks to call it, which then sees
// what the others wrote. It leaves the counter at zero, and uses the first shared word.
DEVICE bool lastToArrive(u32* counter, u32 blocks) {
  deviceFence();
  barrier();
  if (threadIndex() == 0) {
    const bool last = fetchAdd(counter, 1) == blocks - 1;
    if (last) *counter = 0;
    *sharedAt<u32>(0) = last;
    deviceFence();
  }
  barrier();
  return *sharedAt<u32>(0);
}

// Signal is the floats that one operation of a chain passes to the next. A reader
// that wants other vectors, or wider ones, gets repeats. Twin: Signal.
struct Signal {
  const float* data;
  u32 vectors, width;  // a multiple of 4

  DEVICE const float* vector(u32 nth, u32 of) const { return data + u64(vectors == of ? nth : nth * vectors / of) * width; }
  DEVICE u32 wrap(u32 column) const { return column < width ? column : column % width; }
  DEVICE Float4 four(const float* vector, u32 column) const { return *(const Float4*)(vector + wrap(column)); }
};

// Group is the vectors that meet one matrix: a run of the order. Twin: Group.
struct Group {
  u32 expert, shuffled;  // the second is as random, but counts only the experts that were picked
  u32 first, count;
};

}  // namespace tokenroof
