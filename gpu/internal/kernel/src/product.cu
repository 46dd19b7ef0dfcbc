// The product of a matrix, or of routed experts, and vectors. -DFORMAT names the format.
//
// A warp takes a tile of rows and a slice of its records, and loads each record while
// it multiplies the one before. Its sums stay in registers. A block's warps share the
// activations, which come through shared memory a span of records at a time, so that
// they never queue behind weights. A short matrix has its columns cut into parts, for
// more blocks, and the last block to finish adds the parts up.

namespace tokenroof {

// Twin: Product, which explains the fields.
struct Product {
  float* y;
  const u8 *weights, *pieces;
  Signal input;
  const Group* groups;
  const u32* order;
  float* partials;
  u32* counters;
  u32 rows, records, vectors, inputs;
  u32 experts, held, groupCount, passes;
  u32 tiles, slices, parts, span, ahead;
  u32 passVectors, pitch;
  float gain, bias;
};

// Twins: Layout.MaxThreads and Layout.PassVectors.
template <class Format, bool Wide> constexpr u32 productThreads = CORES == NO_CORES || (Wide && Format::Piece::bytes > 256) ? 256 : 512;
template <class Format, bool Wide> constexpr u32 vectorTiles = !Wide ? 1 : Format::Unit::tileVectors > 8 ? 4 : 8;
constexpr u32 roundingThreads = 256;  // twin: RoundingThreads

// Share is what a block works on.
struct Share {
  u32 matrix, first, count;  // of its vectors in the order
  u32 part, from, to;        // of the records
  u32 firstTile, counter;

  DEVICE explicit Share(const Product& p) {
    const u32 sets = p.passes * p.groupCount, set = blockIndex() % sets, rest = blockIndex() / sets, skipped = set % p.passes * p.passVectors;
    part = rest % p.parts, from = part * p.records / p.parts, to = (part + 1) * p.records / p.parts;
    firstTile = rest / p.parts * p.tiles, counter = rest / p.parts * sets + set;
    const Group group = p.groups ? p.groups[set / p.passes] : Group{0, 0, 0, p.vectors};
    matrix = p.held < p.experts ? group.shuffled % p.held : group.expert;
    first = group.first + skipped, count = group.count > skipped ? lesser(group.count - skipped, p.passVectors) : 0;
  }
  DEVICE u32 output(const Product& p, u32 nth) const { return p.order ? p.order[first + nth] : first + nth; }
  DEVICE u32 input(const Product& p, u32 nth) const { return p.order ? output(p, nth) * p.inputs / p.vectors : first + nth; }
};

template <class Piece> DEVICE void copySpan(const Product& p, const Share& s, u8* buffer, u32 start, Divisor byChunks) {
  constexpr u32 pieceChunks = Piece::bytes / 16;
  const u32 chunks = p.span * pieceChunks, left = (s.to - start) * pieceChunks;
  ROLLED for (u32 i = threadIndex(); i < s.count * chunks; i += p.tiles * p.slices * WARP) {
    const u32 nth = byChunks.quotient(i), chunk = i - nth * chunks;
    const Chunk* pieces = (const Chunk*)p.pieces + (s.input(p, nth) * p.records + start) * pieceChunks;
    if (chunk < left) copyToShared((Chunk*)(buffer + nth * p.pitch) + chunk, pieces + chunk);
  }
}

// For a vector or two, it is faster for every block to round them than to wait for a launch that does.
template <class Piece> DEVICE void roundSpan(const Product& p, const Share& s, u8* buffer, u32 start) {
  const u32 records = lesser(p.span, s.to - start);
  ROLLED for (u32 nth = 0; nth < s.count; nth++) {
    const float* vector = p.input.vector(s.input(p, nth), p.inputs);
    ROLLED for (u32 first = warpIndex() * (WARP / 32); first < records; first += p.tiles * p.slices * (WARP / 32)) {
      const u32 record = first + laneIndex() / 32;
      Piece::round(buffer + nth * p.pitch + record * Piece::bytes, record < records, p.input, vector, start + record);
    }
  }
}

// addUp takes the block's sums from shared memory, by slice, vector and row.
DEVICE void addUp(const Product& p, const Share& s) {
  const u32 blockRows = p.tiles * tileRows, sums = s.count * blockRows, threads = p.tiles * p.slices * WARP;
  const Divisor byRows(blockRows);
  float* partials = p.partials + u64(s.counter) * p.parts * p.passVectors * blockRows;
  const auto store = [&](u32 i, float sum) {
    const u32 nth = byRows.quotient(i), row = s.firstTile * tileRows + i - nth * blockRows;
    if (row < p.rows) p.y[u64(s.output(p, nth)) * p.rows + row] = sum * p.gain + p.bias;
  };
  ROLLED for (u32 i = threadIndex(); i < sums; i += threads) {
    float sum = 0;
    _Pragma("unroll 4") for (u32 slice = 0; slice < p.slices; slice++) sum += sharedAt<float>(0)[slice * sums + i];
    if (p.parts == 1) store(i, sum);
    else partials[s.part * sums + i] = sum;
  }
  if (p.parts == 1 || !lastToArrive(p.counters + s.counter, p.parts)) return;
  ROLLED for (u32 i = threadIndex(); i < sums; i += threads) {
    float sum = 0;
    _Pragma("unroll 4") for (u32 part = 0; part < p.parts; part++) sum += partials[part * sums + i];
    store(i, sum);
  }
}

template <class Format, bool Wide> DEVICE void product(const Product p) {
  typedef typename Format::Unit Unit;
  typedef typename Format::Piece Piece;
  typedef typename Format::Stored Stored;
  constexpr u32 tilesOfVectors = vectorTiles<Format, Wide>;
  admitLater();
  if (p.groups) awaitEarlier();  // for the routing
  const Share s(p);
  if (s.count == 0) return;

  const u32 warp = warpIndex(), slice = warp % p.slices, ownTile = warp / p.slices, matrixTiles = (p.rows + tileRows - 1) / tileRows;
  const u32 tile = s.firstTile + ownTile, end = tile < matrixTiles ? s.to : 0;
  const u8* records = p.weights + (u64(s.matrix) * matrixTiles + tile) * p.records * Stored::bytes;
  u32 record = s.from + slice;
  Stored next;
  if (record < end) next.load(records + record * Stored::bytes);
  if (const u32 later = record + (laneIndex() + 1) * p.slices; laneIndex() < p.ahead && later < end) prefetch(records + later * Stored::bytes, Stored::bytes);
  const Divisor byChunks(p.span * Piece::bytes / 16);
  awaitEarlier();

  float sums[tilesOfVectors][2][Unit::held] = {};
  u32 filling = 0, filled = p.passVectors * p.pitch;
  ROLLED for (u32 start = s.from;; start += p.span) {
    if (start < s.to) {
      if (Wide || p.pieces) copySpan<Piece>(p, s, sharedAt<u8>(filling), start, byChunks);
      else roundSpan<Piece>(p, s, sharedAt<u8>(filling), start);
    }
    ROLLED for (; record < lesser(start, end); record += p.slices) {
      const Stored current = next;
      if (record + p.slices < end) next.load(records + (record + p.slices) * Stored::bytes);
      if (const u32 later = record + (p.ahead + 1) * p.slices; laneIndex() == 0 && p.ahead && later < end) prefetch(records + later * Stored::bytes, Stored::bytes);
      schedulingFence();
      Format weights;
      weights.decode(current);
      const u8* pieces = sharedAt<u8>(filled + (record + p.span - start) * Piece::bytes);
      UNROLL for (u32 t = 0; t < tilesOfVectors; t++) {
        if (t > 0 && t * Unit::tileVectors >= s.count) break;
        weights.multiply(sums[t], {pieces + t * Unit::tileVectors * p.pitch, p.pitch, Wide ? ~0u : s.count - 1});
        EACH_SUM(Unit) settle(sums[t][strip][nth]);
      }
    }
    awaitCopies();
    barrier();
    if (start >= s.to) break;
    const u32 emptied = filled;
    filled = filling, filling = emptied;
  }

  float* own = sharedAt<float>(0) + (slice * s.count * p.tiles + ownTile) * tileRows + slotIndex();
  UNROLL for (u32 t = 0; t < tilesOfVectors; t++) {
    EACH_SUM(Unit) {
      const u32 vector = t * Unit::tileVectors + Unit::outputVector(nth);
      const float sum = Unit::total(sums[t][strip][nth]);
      if (Unit::holdsTotal() && vector < s.count) own[vector * p.tiles * tileRows + strip * stripRows] = sum;
    }
  }
  barrier();
  addUp(p, s);
}

// roundAll writes the pieces of a product's inputs.
template <class Piece> DEVICE void roundAll(const Product& p) {
  admitLater();
  awaitEarlier();
  const u32 pieces = p.inputs * p.records, wanted = (blockIndex() * roundingThreads + threadIndex()) / 32, piece = lesser(wanted, pieces - 1);
  Piece::round((u8*)p.pieces + u64(piece) * Piece::bytes, wanted < pieces, p.input, p.input.vector(piece / p.records, p.inputs), piece % p.records);
}

#define PRODUCT_KERNELS(Format)                                                                    \
  KERNEL((productThreads<Format, false>)) gemv_##Format(Product p) { product<Format, false>(p); }     \
  KERNEL((productThreads<Format, true>)) gemv_batch_##Format(Product p) { product<Format, true>(p); } \
  KERNEL(roundingThreads) round_##Format(Product p) { roundAll<Format::Piece>(p); }
#define EXPANDED_PRODUCT_KERNELS(Format) PRODUCT_KERNELS(Format)

#ifdef FORMAT
EXPANDED_PRODUCT_KERNELS(FORMAT)
#endif

}  // namespace tokenroof
