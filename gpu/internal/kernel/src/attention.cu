// Attention over a cache in f16 or q8_0.
//
// A unit is one KV head of one sequence, with the queries that share it. A block takes
// some of a unit's queries and a part of its cache, so that a single sequence fills the
// device. It brings a page of entries at a time into shared memory, scores them, and
// adds their values to a running softmax. The last block to finish merges the parts.

namespace tokenroof {

constexpr u32 attentionThreads = 128;  // twin: AttentionThreads
constexpr u32 queryTiles = 4;          // twin: Target.BlockQueries
// A row of halves in shared memory is this much longer, which spreads four rows over all banks. Twin: Attention.SharedBytes.
constexpr u32 rowPadding = 32;

// Twin: Attention, which explains the fields.
struct Attention {
  float* y;
  Signal input;
  u8* cache;
  u16* scales;
  float* partials;
  u32* counters;
  u32 tokens, kvHeads, group, queries;
  u32 entries, stored, keyDim, valueDim, entryDim;
  u32 blockQueries, queryBlocks, pageEntries, parts;
  float scoreScale;
};

// The token and the head that a unit's query belongs to.
DEVICE u32 tokenOf(const Attention& p, u32 unit, u32 query) { return (unit / p.kvHeads * p.queries + query) / p.group; }
DEVICE u32 headOf(const Attention& p, u32 unit, u32 query) { return unit % p.kvHeads * p.group + query % p.group; }

// storeEntries writes a unit's new entries from one to another. They replace the last ones, so that every pass has the same depth.
DEVICE void storeEntries(const Attention& p, u32 unit, u32 from, u32 to) {
  const u32 fours = p.entryDim / 4, count = (to - from) * fours;
  ROLLED for (u32 first = warpIndex() * WARP; first < count; first += attentionThreads) {
    const u32 i = lesser(first + laneIndex(), count - 1), entry = from + i / fours, query = (entry - (p.entries - p.stored)) * p.group;
    // The odd offset keeps a key from being its own query.
    const Float4 x = p.input.four(p.input.vector(tokenOf(p, unit, query), p.tokens), headOf(p, unit, query) * p.keyDim + 4 + i % fours * 4);
    const float most = maxOver<8>(peak(x));
    const u64 at = (u64(unit) * p.entries + from) * fours + i;
    if (first + laneIndex() >= count) continue;
    if (!p.scales) {
      ((Pair*)p.cache)[at] = Pair{packHalves(x[0], x[1]), packHalves(x[2], x[3])};
      continue;
    }
    ((u32*)p.cache)[at] = roundToBytes(x, factorToBytes(most));
    if (i % 8 == 0) p.scales[at / 8] = floatToHalf(most * (1.0f / 127));
  }
}

// Workspace is a block's shared memory. Tiles of vectors read past the last query, into what follows.
struct Workspace {
  u32 queryPitch, weightPitch, entryPitch, scorePitch, outputPitch;
  u8 *queries, *weights, *page;
  float *scores, *outputs, *highest, *total, *rescale;

  DEVICE explicit Workspace(const Attention& p) {
    queryPitch = 2 * p.keyDim + rowPadding, weightPitch = 2 * p.pageEntries + rowPadding, entryPitch = 2 * p.entryDim + rowPadding;
    scorePitch = p.pageEntries + 4, outputPitch = p.valueDim + 4;
    queries = sharedAt<u8>(16), weights = queries + p.blockQueries * queryPitch, page = weights + p.blockQueries * weightPitch;
    scores = (float*)(page + p.pageEntries * entryPitch), outputs = scores + p.blockQueries * scorePitch;
    highest = outputs + p.blockQueries * outputPitch, total = highest + p.blockQueries, rescale = total + p.blockQueries;
  }
};

DEVICE Chunk widen(u32 first, u32 second, float scale) {
  Chunk halves;
  UNROLL for (int i = 0; i < 4; i++) {
    const u32 two = (i < 2 ? first : second) >> i % 2 * 16;
    halves[i] = packHalves(scale * (signed char)two, scale * (signed char)(two >> 8));
  }
  return halves;
}

// loadPage fills whole runs of 16. Past the valid entries it repeats the last, which then gets no weight.
DEVICE void loadPage(const Attention& p, const Workspace& w, u64 first, u32 valid, u32 padded, Divisor bySixteens) {
  const u32 sixteens = p.entryDim / 16;
  if (!p.scales) {
    ROLLED for (u32 i = threadIndex(); i < padded * 2 * sixteens; i += attentionThreads) {
      const u32 entry = bySixteens.quotient(i / 2), chunk = i - entry * 2 * sixteens;
      copyToShared((Chunk*)(w.page + entry * w.entryPitch) + chunk, (const Chunk*)p.cache + (first + lesser(entry, valid - 1)) * 2 * sixteens + chunk);
    }
    return;
  }
  constexpr u32 inFlight = 4;
  ROLLED for (u32 start = threadIndex(); start < padded * sixteens; start += inFlight * attentionThreads) {
    Chunk codes[inFlight];
    u32 scales[inFlight];
    UNROLL for (u32 k = 0; k < inFlight; k++) {
      const u32 i = start + k * attentionThreads, entry = bySixteens.quotient(i);
      const u64 at = (first + lesser(entry, valid - 1)) * sixteens + i - entry * sixteens;
      codes[k] = ((const Chunk*)p.cache)[at], scales[k] = p.scales[at / 2];
    }
    UNROLL for (u32 k = 0; k < inFlight; k++) {
      const u32 i = start + k * attentionThreads, entry = bySixteens.quotient(i);
      Chunk* to = (Chunk*)(w.page + entry * w.entryPitch) + 2 * (i - entry * sixteens);
      if (entry < padded) to[0] = widen(codes[k][0], codes[k][1], halfToFloat(scales[k])), to[1] = widen(codes[k][2], codes[k][3], halfToFloat(scales[k]));
    }
  }
}

#define EACH_QUERY_TILE(t) UNROLL for (u32 t = 0; t < queryTiles; t++) if (t == 0 || t * Cores::tileVectors < queries)

// A warp takes a tile of entries as rows. A tile of 32 may have only its first strip.
DEVICE void scorePage(const Attention& p, const Workspace& w, u32 queries, u32 padded) {
  ROLLED for (u32 first = warpIndex() * tileRows; first < padded; first += attentionThreads / WARP * tileRows) {
    float sums[queryTiles][2][Cores::held] = {};
    const u8* key = w.page + (first + slotIndex()) * w.entryPitch;
    const u32 strips = tileRows > 16 && first + stripRows == padded ? 1 : 2;
    ROLLED for (u32 dim = 0; dim < p.keyDim; dim += 32) UNROLL for (u32 half = 0; half < 2; half++) {
      const u32 at = 2 * dim + 32 * half + 8 * quarterIndex();
      const Pair upper = *(const Pair*)(key + at), lower = *(const Pair*)(key + (strips - 1) * stripRows * w.entryPitch + at);
      EACH_QUERY_TILE(t) {
        const Pair query = *(const Pair*)(w.queries + (t * Cores::tileVectors + Cores::inputVector()) * w.queryPitch + at);
        Cores::halves(sums[t], Chunk{upper[0], lower[0], upper[1], lower[1]}, query);
      }
    }
    EACH_QUERY_TILE(t) EACH_SUM(Cores) {
      const u32 query = t * Cores::tileVectors + Cores::outputVector(nth);
      const float score = Cores::total(sums[t][strip][nth]) * p.scoreScale;
      if (Cores::holdsTotal() && query < queries && strip < strips) w.scores[query * w.scorePitch + first + strip * stripRows + slotIndex()] = score;
    }
  }
}

// Sixteen lanes take a query. In each run of 16 weights, a quarter's four are those of every fourth entry.
DEVICE void weighPage(const Workspace& w, u32 queries, u32 valid, u32 padded) {
  const u32 lane = threadIndex() % 16;
  ROLLED for (u32 first = warpIndex() * (WARP / 16); first < queries; first += attentionThreads / 16) {
    const u32 query = first + laneIndex() / 16, count = query < queries ? padded : 0;
    const float* scores = w.scores + query * w.scorePitch;
    const float before = count ? w.highest[query] : 0;
    float highest = before, total = 0;
    _Pragma("unroll 4") for (u32 entry = lane; entry < count; entry += 16) highest = greater(highest, scores[entry]);
    highest = maxOver<16>(highest);
    _Pragma("unroll 4") for (u32 entry = lane; entry < count; entry += 16) {
      const float weight = entry < valid ? powerOfTwo(scores[entry] - highest) : 0;
      ((u16*)(w.weights + query * w.weightPitch))[entry - lane + lane % 4 * 4 + lane / 4] = floatToHalf(weight);
      total += weight;
    }
    total = sumOver<16>(total);
    if (count == 0 || lane != 0) continue;
    const float rescale = powerOfTwo(before - highest);
    w.highest[query] = highest, w.total[query] = w.total[query] * rescale + total, w.rescale[query] = rescale;
  }
}

// A warp takes WARP elements of the values as the rows of two tiles, four in each lane, and turns them on the way.
DEVICE void addValues(const Attention& p, const Workspace& w, u32 queries, u32 padded) {
  constexpr u32 lows = NVIDIA ? 0x5410 : 0x05040100, highs = NVIDIA ? 0x7632 : 0x07060302;
  const u8* values = w.page + quarterIndex() * w.entryPitch + (p.entryDim == p.keyDim ? 0 : 2 * p.keyDim);
  ROLLED for (u32 first = warpIndex() * WARP; first < p.valueDim; first += attentionThreads) {
    const u32 dim = first + 4 * slotIndex();
    float sums[queryTiles][2][2][Cores::held] = {};
    ROLLED for (u32 entry = 0; entry < padded; entry += 16) {
      Pair v[4];
      UNROLL for (u32 k = 0; k < 4; k++) v[k] = *(const Pair*)(values + (entry + 4 * k) * w.entryPitch + 2 * dim);
      EACH_QUERY_TILE(t) {
        const Pair weights = *(const Pair*)(w.weights + (t * Cores::tileVectors + Cores::inputVector()) * w.weightPitch + 2 * entry + quarterIndex() * 8);
        UNROLL for (int i = 0; i < 2; i++) {
          const Chunk rows = {permute(v[0][i], v[1][i], lows), permute(v[0][i], v[1][i], highs), permute(v[2][i], v[3][i], lows), permute(v[2][i], v[3][i], highs)};
          Cores::halves(sums[t][i], rows, weights);
        }
      }
    }
    EACH_QUERY_TILE(t) UNROLL for (u32 nth = 0; nth < Cores::held; nth++) {
      const u32 query = t * Cores::tileVectors + Cores::outputVector(nth);
      Float4 added, *output = (Float4*)(w.outputs + query * w.outputPitch + dim);
      UNROLL for (int i = 0; i < 4; i++) added[i] = Cores::total(sums[t][i / 2][i % 2][nth]);
      if (Cores::holdsTotal() && query < queries) *output = *output * w.rescale[query] + added;
    }
  }
}

// A part's result for a query is its output, then its highest score and its total weight.
DEVICE void finish(const Attention& p, const Workspace& w, u32 unit, u32 firstQuery, u32 queries) {
  const u32 fours = p.valueDim / 4, set = blockIndex() / p.parts, stride = p.blockQueries * (fours + 1);
  Float4* partials = (Float4*)p.partials + u64(set) * p.parts * stride;
  const auto store = [&](u32 query, u32 four, Float4 sum, float total) {
    const u64 head = u64(tokenOf(p, unit, firstQuery + query)) * p.kvHeads * p.group + headOf(p, unit, firstQuery + query);
    ((Float4*)p.y)[head * fours + four] = sum * reciprocal(total);
  };
  ROLLED for (u32 i = threadIndex(); i < queries * fours; i += attentionThreads) {
    const u32 query = i / fours, four = i % fours;
    const Float4 sum = ((const Float4*)(w.outputs + query * w.outputPitch))[four];
    if (p.parts == 1) {
      store(query, four, sum, w.total[query]);
      continue;
    }
    Float4* own = partials + blockIndex() % p.parts * stride + query * (fours + 1);
    own[four] = sum;
    if (four == 0) own[fours] = Float4{w.highest[query], w.total[query]};
  }
  if (p.parts == 1 || !lastToArrive(p.counters + set, p.parts)) return;
  ROLLED for (u32 i = threadIndex(); i < queries * fours; i += attentionThreads) {
    const u32 query = i / fours, four = i % fours;
    constexpr u32 inFlight = 8;
    Float4 sum = {};
    float highest = -1e30f, total = 0;
    ROLLED for (u32 first = 0; first < p.parts; first += inFlight) {
      Float4 outputs[inFlight], states[inFlight];
      UNROLL for (u32 k = 0; k < inFlight; k++) {
        const Float4* other = partials + lesser(first + k, p.parts - 1) * stride + query * (fours + 1);
        outputs[k] = other[four], states[k] = other[fours];
      }
      UNROLL for (u32 k = 0; k < inFlight; k++) {
        const float raised = greater(highest, states[k][0]), old = powerOfTwo(highest - raised);
        const float added = first + k < p.parts ? powerOfTwo(states[k][0] - raised) : 0;
        sum = sum * old + outputs[k] * added, total = total * old + states[k][1] * added, highest = raised;
      }
    }
    store(query, four, sum, total);
  }
}

// Where one block has all of a unit's queries, it stores the new entries of its part itself.
// The bound on threads leaves registers for three blocks.
KERNEL(3 * attentionThreads) attention(Attention p) {
  admitLater();
  const Workspace w(p);
  const u32 part = blockIndex() % p.parts, unit = blockIndex() / p.parts / p.queryBlocks;
  const u32 firstQuery = blockIndex() / p.parts % p.queryBlocks * p.blockQueries, queries = lesser(p.blockQueries, p.queries - firstQuery);
  const u32 pages = (p.entries + p.pageEntries - 1) / p.pageEntries, each = pages / p.parts, spare = pages % p.parts;
  const u32 from = (part * each + lesser(part, spare)) * p.pageEntries, to = lesser(from + (each + (part < spare)) * p.pageEntries, p.entries);
  const u32 entryBytes = p.scales ? p.entryDim : 2 * p.entryDim, firstNew = p.entries - p.stored;
  const auto prefetchPage = [&](u32 first) {
    if (threadIndex() == 0 && first < to && firstQuery == 0) prefetch(p.cache + (u64(unit) * p.entries + first) * entryBytes, lesser(p.pageEntries, to - first) * entryBytes);
  };
  prefetchPage(from);
  const Divisor bySixteens(p.entryDim / 16), byFours(p.keyDim / 4);
  ROLLED for (u32 i = threadIndex(); i < queries * w.outputPitch; i += attentionThreads) w.outputs[i] = 0;
  if (threadIndex() < queries) w.highest[threadIndex()] = -1e30f, w.total[threadIndex()] = 0;
  awaitEarlier();

  if (p.queryBlocks == 1 && to > firstNew) storeEntries(p, unit, from > firstNew ? from : firstNew, to);
  ROLLED for (u32 i = threadIndex(); i < queries * p.keyDim / 4; i += attentionThreads) {
    const u32 nth = byFours.quotient(i), dim = 4 * i - nth * p.keyDim, query = firstQuery + nth;
    const Float4 x = p.input.four(p.input.vector(tokenOf(p, unit, query), p.tokens), headOf(p, unit, query) * p.keyDim + dim);
    *(Pair*)(w.queries + nth * w.queryPitch + 2 * dim) = Pair{packHalves(x[0], x[1]), packHalves(x[2], x[3])};
  }
  ROLLED for (u32 first = from; first < to; first += p.pageEntries) {
    const u32 valid = lesser(p.pageEntries, to - first), padded = (valid + 15) / 16 * 16;
    barrier();
    loadPage(p, w, u64(unit) * p.entries + first, valid, padded, bySixteens);
    prefetchPage(first + p.pageEntries);
    awaitCopies();
    barrier();
    scorePage(p, w, queries, padded);
    barrier();
    weighPage(w, queries, valid, padded);
    barrier();
    addValues(p, w, queries, padded);
  }
  barrier();
  finish(p, w, unit, firstQuery, queries);
}

// A block stores one new entry of one unit.
KERNEL(attentionThreads) attention_store(Attention p) {
  admitLater();
  awaitEarlier();
  const u32 entry = p.entries - p.stored + blockIndex() % p.stored;
  storeEntries(p, blockIndex() / p.stored, entry, entry + 1);
}

}  // namespace tokenroof
