// The bandwidth kernels. A block takes whole slabs, so nothing checks a bound.

namespace tokenroof {

constexpr u32 streamThreads = 256;  // twin: StreamThreads
constexpr u32 slabDepth = 4;        // loads in flight for each thread and array; twin: SlabBytes
constexpr u32 slabChunks = streamThreads * slabDepth;

// Four floats in [1, 2) with 20 random bits each, so that triad is exact. Twin: Pattern.
DEVICE Chunk pattern(u64 chunk, u32 seed) {
  u32 hash = (u32(chunk) + seed) * 0x9e3779b1u;
  hash = (hash ^ hash >> 15) * 0x85ebca77u;
  return (Chunk{hash << 3, hash >> 1, hash >> 5, hash >> 9} & 0x007ffff8u) | 0x3f800000u;
}

#define EACH_SLAB(at) \
  for (u64 at = u64(blockIndex()) * slabChunks + threadIndex(); at < chunks; at += u64(blocks) * slabChunks)

DEVICE void loadSlab(Chunk (&to)[slabDepth], const Chunk* from) {
  UNROLL for (u32 i = 0; i < slabDepth; i++) to[i] = loadOnce(from + i * streamThreads);
  schedulingFence();
}

KERNEL(streamThreads) stream_empty() {}

// Leaves in sums, one for each thread, numbers that add up to the sum of all words.
KERNEL(streamThreads) stream_read(u32* sums, const Chunk* a, u64 chunks, u32 blocks) {
  Chunk sum = {}, slab[slabDepth];
  EACH_SLAB(at) {
    loadSlab(slab, a + at);
    UNROLL for (u32 i = 0; i < slabDepth; i++) sum += slab[i];
  }
  admitLater();  // no sooner, or the next launch would find this one's reads in the cache
  awaitEarlier();
  sums[blockIndex() * streamThreads + threadIndex()] = sum[0] + sum[1] + sum[2] + sum[3];
}

KERNEL(streamThreads) stream_write(Chunk* a, u32 seed, u64 chunks, u32 blocks) {
  EACH_SLAB(at) {
    UNROLL for (u32 i = 0; i < slabChunks; i += streamThreads) storeOnce(a + at + i, pattern(at + i, seed));
  }
}

KERNEL(streamThreads) stream_copy(Chunk* a, const Chunk* b, u64 chunks, u32 blocks) {
  Chunk slab[slabDepth];
  EACH_SLAB(at) {
    loadSlab(slab, b + at);
    UNROLL for (u32 i = 0; i < slabDepth; i++) storeOnce(a + at + i * streamThreads, slab[i]);
  }
}

KERNEL(streamThreads) stream_triad(Chunk* a, const Chunk* b, const Chunk* c, u64 chunks, u32 blocks) {
  Chunk left[slabDepth], right[slabDepth];
  EACH_SLAB(at) {
    loadSlab(left, b + at);
    loadSlab(right, c + at);
    UNROLL for (u32 i = 0; i < slabDepth; i++) {
      storeOnce(a + at + i * streamThreads, Chunk(Float4(left[i]) + 2.0f * Float4(right[i])));
    }
  }
}

}  // namespace tokenroof
