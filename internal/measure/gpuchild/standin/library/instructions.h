// The instructions of nvidia.cuh and amd.cuh in plain C++. Follows base.cuh.

#define DEVICE inline
#define KERNEL(threads) void
#define sharedChunks fibres::shared

namespace tokenroof {

using fibres::barrier;
using fibres::blockIndex;
using fibres::exchange;
using fibres::Offer;
using fibres::threadIndex;

void schedulingFence() {}
void settle(float&) {}
void deviceFence() {}
void admitLater() {}
void awaitEarlier() {}
u32 fetchAdd(u32* at, u32 amount) { return std::exchange(*at, *at + amount); }
u32 shuffleXor(u32 value, u32 mask) { return exchange({value})[threadIndex() % WARP ^ mask].words[0]; }
u32 sameInWarp(u32 value) { return exchange({value})[0].words[0]; }

template <class T> T* aligned(T* at) {
  if (uintptr_t(at) % sizeof(T) != 0) abort();
  return at;
}
template <class T> T loadOnce(const T* at) { return *aligned(at); }
void storeOnce(Chunk* at, Chunk value) { *aligned(at) = value; }
void copyToShared(Chunk* to, const Chunk* from) { fibres::startCopy(aligned(to), aligned(from), sizeof(Chunk)); }
void awaitCopies() { fibres::finishCopies(); }
void prefetch(const void* from, u32 bytes) {
  if (bytes == 0 || bytes % 16 != 0) abort();
  (void)((const volatile char*)aligned((const Chunk*)from))[bytes - 1];
}

float powerOfTwo(float exponent) { return exp2f(exponent); }
float reciprocal(float value) { return 1 / value; }
float reciprocalRoot(float value) { return 1 / sqrtf(value); }

float halfToFloat(u32 bits) {
  if ((bits & 0x7c00) == 0x7c00) return NAN;
  return __builtin_bit_cast(float, (bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112f;  // the difference of the exponents' biases
}
u32 floatToHalf(float value) { return __builtin_bit_cast(u16, _Float16(value)); }

int times24(int a, int b) { return (int(u32(a) << 8) >> 8) * (int(u32(b) << 8) >> 8); }
int dot4(u32 a, u32 b, int sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += int8_t(a >> shift) * int8_t(b >> shift);
  return sum;
}
float dotHalves(u32 a, u32 b, float sum) { return sum + halfToFloat(a) * halfToFloat(b) + halfToFloat(a >> 16) * halfToFloat(b >> 16); }
float dotBrains(u32 a, u32 b, float sum) {
  const auto single = [](u32 bits) { return __builtin_bit_cast(float, bits & 0xffff0000u); };
  return sum + single(a << 16) * single(b << 16) + single(a) * single(b);
}

// prmt has four selector nibbles and v_perm_b32 four selector bytes. Selectors
// above 7 mean other things to each, and the kernels use none.
u32 permute(u32 low, u32 high, u32 selectors) {
  constexpr int bits = NVIDIA ? 4 : 8;
  u64 bytes = u64(high) << 32 | low;
  u32 result = 0;
  for (int i = 0; i < 4; i++) {
    u32 selector = selectors >> i * bits & ((1 << bits) - 1);
    if (selector > 7) abort();
    result |= u32(u8(bytes >> 8 * selector)) << 8 * i;
  }
  return result;
}

// PTX ISA, "Matrix Fragments for mma.m16n8k16" and "for mma.m16n8k32", with k counted in words:
// A[row][k] is register 2 * (k / 4) + row / 8 of lane 4 * (row % 8) + k % 4, B[k][column] is
// register k / 4 of lane 4 * column + k % 4, and a lane's sum i is of row lane / 4 + 8 * (i / 2)
// and column 2 * (lane % 4) + i % 2.
template <class Sum> void mma(Sum dot(u32, u32, Sum), u32 words, std::array<Sum*, 4> sums, Chunk a, Pair b) {
  const Offer* lanes = exchange({a[0], a[1], a[2], a[3], b[0], b[1]});
  for (u32 i = 0, lane = threadIndex() % 32; i < 4; i++) {
    const u32 row = lane / 4 + 8 * (i / 2), column = 2 * (lane % 4) + i % 2;
    for (u32 k = 0; k < words; k++) {
      *sums[i] = dot(lanes[4 * (row % 8) + k % 4].words[2 * (k / 4) + row / 8], lanes[4 * column + k % 4].words[4 + k / 4], *sums[i]);
    }
  }
}
void mmaBytes16(int& c0, int& c1, int& c2, int& c3, Pair a, u32 b) { mma(dot4, 4, {&c0, &c1, &c2, &c3}, Chunk{a[0], a[1]}, Pair{b}); }
void mmaBytes32(int& c0, int& c1, int& c2, int& c3, Chunk a, Pair b) { mma(dot4, 8, {&c0, &c1, &c2, &c3}, a, b); }
void mmaHalves16(float& c0, float& c1, float& c2, float& c3, Chunk a, Pair b) { mma(dotHalves, 8, {&c0, &c1, &c2, &c3}, a, b); }
void mmaBrains16(float& c0, float& c1, float& c2, float& c3, Chunk a, Pair b) { mma(dotBrains, 8, {&c0, &c1, &c2, &c3}, a, b); }

// The AMD Matrix Instruction Calculator's --detail-instruction for the 16x16 forms, with k counted
// in words and n registers to an operand: A[i][k] is register k % n of lane 16 * (k / n) + i, B[k][j]
// is the same of lane 16 * (k / n) + j, and D[i][j] is register i % 4 of lane 16 * (i / 4) + j.
template <class Sum, class Sums> Sums mfma(Sum dot(u32, u32, Sum), u32 n, Pair a, Pair b, Sums sums) {
  const Offer* lanes = exchange({a[0], a[1], b[0], b[1]});
  for (u32 r = 0, lane = threadIndex() % 64; r < 4; r++) {
    const u32 i = 4 * (lane / 16) + r, j = lane % 16;
    for (u32 k = 0; k < 4 * n; k++) sums[r] = dot(lanes[16 * (k / n) + i].words[k % n], lanes[16 * (k / n) + j].words[2 + k % n], sums[r]);
  }
  return sums;
}
Int4 mfmaBytes16(u32 a, u32 b, Int4 c) { return mfma(dot4, 1, Pair{a}, Pair{b}, c); }
Int4 mfmaBytes32(Pair a, Pair b, Int4 c) { return mfma(dot4, 2, a, b, c); }
Float4 mfmaHalves16(Pair a, Pair b, Float4 c) { return mfma(dotHalves, 2, a, b, c); }
Float4 mfmaBrains8(u32 a, u32 b, Float4 c) { return mfma(dotBrains, 1, Pair{a}, Pair{b}, c); }
Float4 mfmaBrains16(Pair a, Pair b, Float4 c) { return mfma(dotBrains, 2, a, b, c); }

}  // namespace tokenroof
