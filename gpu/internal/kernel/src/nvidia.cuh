// NVIDIA's instructions. The stand-in drivers imitate each of them.

#define DEVICE __attribute__((device, always_inline)) inline
#define KERNEL(threads) extern "C" __attribute__((global, launch_bounds(threads, 1))) void

namespace tokenroof {

extern __attribute__((shared)) Chunk sharedChunks[];

DEVICE u32 threadIndex() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE u32 blockIndex() { return __nvvm_read_ptx_sreg_ctaid_x(); }
// Lets the compiler keep what follows from the value in registers that the warp shares.
DEVICE u32 sameInWarp(u32 value) { return __nvvm_shfl_sync_idx_i32(~0u, value, 0, 31); }
DEVICE void barrier() { __nvvm_bar_sync(0); }
DEVICE void deviceFence() { __nvvm_membar_gl(); }
DEVICE void schedulingFence() {}
DEVICE void settle(float&) {}
DEVICE u32 fetchAdd(u32* at, u32 amount) { return __nvvm_atom_add_gen_i((int*)at, amount); }
DEVICE u32 shuffleXor(u32 value, u32 mask) { return __nvvm_shfl_sync_bfly_i32(~0u, value, mask, 31); }

DEVICE float halfToFloat(u32 bits) { return __builtin_bit_cast(_Float16, u16(bits)); }
DEVICE u32 floatToHalf(float value) { return __builtin_bit_cast(u16, _Float16(value)); }
DEVICE float powerOfTwo(float exponent) { return __nvvm_ex2_approx_ftz_f(exponent); }
DEVICE float reciprocal(float value) { return __nvvm_rcp_approx_ftz_f(value); }
DEVICE float reciprocalRoot(float value) { return __nvvm_rsqrt_approx_ftz_f(value); }
DEVICE u32 permute(u32 low, u32 high, u32 selectors) { return __nvvm_prmt(low, high, selectors); }
DEVICE int times24(int a, int b) { return a * b; }  // of factors that fit 24 bits
DEVICE int dot4(u32 a, u32 b, int sum) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

// These are for memory that no running kernel writes, and spare the level 1 cache.
#if __CUDA_ARCH__ >= 800
#define LOAD_ONCE "ld.global.nc.L1::no_allocate"
#else
#define LOAD_ONCE "ld.global.cs.nc"
#endif
DEVICE Chunk loadOnce(const Chunk* at) {
  u32 a, b, c, d;
  asm volatile(LOAD_ONCE ".v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "l"(at));
  return Chunk{a, b, c, d};
}
DEVICE u32 loadOnce(const u32* at) {
  u32 value;
  asm volatile(LOAD_ONCE ".u32 %0, [%1];" : "=r"(value) : "l"(at));
  return value;
}
DEVICE void storeOnce(Chunk* at, Chunk v) {
  asm volatile("st.global.cs.v4.u32 [%0], {%1, %2, %3, %4};" : : "l"(at), "r"(v[0]), "r"(v[1]), "r"(v[2]), "r"(v[3]));
}

// A copy is done when its thread has called awaitCopies.
#if __CUDA_ARCH__ >= 800
DEVICE void copyToShared(Chunk* to, const Chunk* from) {
  const u32 offset = u64((__attribute__((address_space(3))) Chunk*)to);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(offset), "l"(from) : "memory");
}
DEVICE void awaitCopies() { asm volatile("cp.async.wait_all;" : : : "memory"); }
#else
DEVICE void copyToShared(Chunk* to, const Chunk* from) { *to = *from; }
DEVICE void awaitCopies() {}
#endif

// From sm_90 a launch may start while the one before it still runs. Until
// awaitEarlier returns, it must touch only memory that no kernel writes.
#if __CUDA_ARCH__ >= 900
DEVICE void admitLater() { asm volatile("griddepcontrol.launch_dependents;"); }
DEVICE void awaitEarlier() { asm volatile("griddepcontrol.wait;" : : : "memory"); }
DEVICE void prefetch(const void* from, u32 bytes) { asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(from), "r"(bytes)); }
#else
DEVICE void admitLater() {}
DEVICE void awaitEarlier() {}
DEVICE void prefetch(const void*, u32) {}
#endif

#if CORES == MMA
#define MMA_OF_PAIRS(name, Sum, kind, instruction)                                                                 \
  DEVICE void name(Sum& c0, Sum& c1, Sum& c2, Sum& c3, Chunk a, Pair b) {                                          \
    asm volatile("mma.sync.aligned." instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : kind(c0), kind(c1), kind(c2), kind(c3)                                                          \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));                              \
  }
MMA_OF_PAIRS(mmaBytes32, int, "+r", "m16n8k32.row.col.s32.s8.s8.s32")
MMA_OF_PAIRS(mmaHalves16, float, "+f", "m16n8k16.row.col.f32.f16.f16.f32")
MMA_OF_PAIRS(mmaBrains16, float, "+f", "m16n8k16.row.col.f32.bf16.bf16.f32")
DEVICE void mmaBytes16(int& c0, int& c1, int& c2, int& c3, Pair a, u32 b) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+r"(c0), "+r"(c1), "+r"(c2), "+r"(c3)
               : "r"(a[0]), "r"(a[1]), "r"(b));
}
#endif

}  // namespace tokenroof
