// AMD's instructions, under the names that nvidia.cuh explains. The stand-in drivers imitate each of them.

#define DEVICE __attribute__((device, always_inline)) inline
#define KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, threads))) void

namespace tokenroof {

extern __attribute__((shared)) Chunk sharedChunks[];

DEVICE u32 threadIndex() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE u32 blockIndex() { return __builtin_amdgcn_workgroup_id_x(); }
DEVICE u32 sameInWarp(u32 value) { return __builtin_amdgcn_readfirstlane(value); }
DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
DEVICE void deviceFence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
DEVICE void schedulingFence() { __builtin_amdgcn_sched_barrier(0); }
// Finishes a sum here. The compiler would otherwise put it off, and keep all its terms in registers.
DEVICE void settle(float& sum) { asm volatile("" : "+v"(sum)); }
DEVICE u32 fetchAdd(u32* at, u32 amount) { return __hip_atomic_fetch_add(at, amount, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
DEVICE u32 shuffleXor(u32 value, u32 mask) { return __builtin_amdgcn_ds_bpermute((threadIndex() % WARP ^ mask) * 4, value); }

DEVICE float halfToFloat(u32 bits) { return __builtin_bit_cast(_Float16, u16(bits)); }
DEVICE u32 floatToHalf(float value) { return __builtin_bit_cast(u16, _Float16(value)); }
DEVICE float powerOfTwo(float exponent) { return __builtin_exp2f(exponent); }
DEVICE float reciprocal(float value) { return __builtin_amdgcn_rcpf(value); }
DEVICE float reciprocalRoot(float value) { return __builtin_amdgcn_rsqf(value); }
DEVICE u32 permute(u32 low, u32 high, u32 selectors) { return __builtin_amdgcn_perm(high, low, selectors); }
DEVICE int times24(int a, int b) { return (int(u32(a) << 8) >> 8) * (int(u32(b) << 8) >> 8); }
DEVICE int dot4(u32 a, u32 b, int sum) {
#if __has_builtin(__builtin_amdgcn_sudot4)  // RDNA 3 and later
  return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#elif __has_builtin(__builtin_amdgcn_sdot4)
  return __builtin_amdgcn_sdot4(a, b, sum, false);
#else  // gfx900 and gfx1010 have no dot instruction
  asm volatile("" : "+v"(a), "+v"(b));  // or every byte is unpacked early, into a register of its own
  UNROLL for (int shift = 0; shift < 32; shift += 8) sum += (signed char)(a >> shift) * (signed char)(b >> shift);
  return sum;
#endif
}

template <class T> DEVICE T loadOnce(const T* at) { return __builtin_nontemporal_load(at); }
DEVICE void storeOnce(Chunk* at, Chunk value) { __builtin_nontemporal_store(value, at); }
DEVICE void copyToShared(Chunk* to, const Chunk* from) { *to = *from; }
DEVICE void awaitCopies() {}
DEVICE void admitLater() {}
DEVICE void awaitEarlier() {}
DEVICE void prefetch(const void*, u32) {}

#if CORES != NO_CORES
typedef _Float16 Half4 __attribute__((vector_size(8)));
typedef short Short2 __attribute__((vector_size(4)));
typedef short Short4 __attribute__((vector_size(8)));
#define MFMA(name, Sums, Words, Operand, instruction)                                                                     \
  DEVICE Sums name(Words a, Words b, Sums c) {                                                                            \
    return __builtin_amdgcn_mfma_##instruction(__builtin_bit_cast(Operand, a), __builtin_bit_cast(Operand, b), c, 0, 0, 0); \
  }
MFMA(mfmaHalves16, Float4, Pair, Half4, f32_16x16x16f16)
#if CORES == CDNA1
MFMA(mfmaBrains8, Float4, u32, Short2, f32_16x16x8bf16)
#else
MFMA(mfmaBrains16, Float4, Pair, Short4, f32_16x16x16bf16_1k)
#endif
#if CORES == CDNA3
MFMA(mfmaBytes32, Int4, Pair, long, i32_16x16x32_i8)
#else
MFMA(mfmaBytes16, Int4, u32, int, i32_16x16x16i8)
#endif
#endif

}  // namespace tokenroof
