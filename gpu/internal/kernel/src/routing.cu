// Picks each token's experts, and sorts the picks by expert.

namespace tokenroof {

constexpr u32 routingThreads = 256;  // twin: RoutingThreads

// Twin: Routing.
struct Routing {
  Group* groups;
  Signal input;
  u32 *picks, *order, *seed, *counter;
  u32 tokens, experts, used, groupCount;
};

// A score is random, and ends in its expert so that no two are equal. Twin: Score.
DEVICE u32 score(u32 seed, u32 token, u32 expert) {
  u32 hash = (seed + (token << 16 | expert)) * 0x9e3779b1u;
  hash = (hash ^ hash >> 15) * 0x85ebca77u;
  return ((hash ^ hash >> 13) * 0xc2b2ae3du & 0x7fff0000u) | expert;
}

DEVICE void pickBest(const Routing& p, u32 token, u32 seed) {
  u32 taken = ~0u;
  ROLLED for (u32 nth = 0; nth < p.used; nth++) {
    u32 best = 0;
    ROLLED for (u32 expert = laneIndex(); expert < p.experts; expert += WARP) {
      if (const u32 own = score(seed, token, expert); own < taken && own > best) best = own;
    }
    UNROLL for (u32 mask = 1; mask < WARP; mask *= 2) best = ~lesser(~best, ~shuffleXor(best, mask));
    if (laneIndex() == 0) p.picks[token * p.used + nth] = best & 0xffff;
    taken = best;
  }
}

// listGroups takes one warp, and turns each expert's count into its first place in the order.
DEVICE void listGroups(const Routing& p, u32* counts, u32 seed) {
  u32 done = 0;  // picks in the low half, and groups in the high one
  ROLLED for (u32 expert = laneIndex(); expert - laneIndex() < p.experts; expert += WARP) {
    const u32 count = expert < p.experts ? counts[expert] : 0;
    u32 before = done, total = count ? count | 1 << 16 : 0;
    UNROLL for (u32 mask = 1; mask < WARP; mask *= 2) {
      const u32 other = shuffleXor(total, mask);
      before += laneIndex() & mask ? other : 0, total += other;
    }
    if (count) p.groups[before >> 16] = {expert, (before >> 16) + (seed >> 16), counts[expert] = before & 0xffff, count};
    done += total;
  }
  ROLLED for (u32 unused = (done >> 16) + laneIndex(); unused < p.groupCount; unused += WARP) p.groups[unused] = {};
}

// A warp takes a token. Needs a shared word for each expert, and one more.
KERNEL(routingThreads) route(Routing p) {
  constexpr u32 warps = routingThreads / WARP;
  admitLater();
  awaitEarlier();
  const u32 seed = *p.seed, token = blockIndex() * warps + warpIndex(), picks = p.tokens * p.used;
  u32* counts = sharedAt<u32>(4);
  ROLLED for (u32 expert = threadIndex(); expert < p.experts; expert += routingThreads) counts[expert] = 0;
  if (token < p.tokens) pickBest(p, token, seed ^ asBits(*p.input.vector(token, p.tokens)));
  if (p.tokens <= warps) barrier();
  else if (!lastToArrive(p.counter, (p.tokens + warps - 1) / warps)) return;

  ROLLED for (u32 i = threadIndex(); i < picks; i += routingThreads) fetchAdd(counts + p.picks[i], 1);
  barrier();
  if (warpIndex() == 0) listGroups(p, counts, seed);
  barrier();
  ROLLED for (u32 i = threadIndex(); i < picks; i += routingThreads) p.order[fetchAdd(counts + p.picks[i], 1)] = i;
  if (threadIndex() == 0) *p.seed = seed * 1664525u + 1013904223u;  // so that every pass routes anew
}

}  // namespace tokenroof
