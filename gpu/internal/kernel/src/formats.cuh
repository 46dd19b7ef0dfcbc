// The weight formats. A record is a stretch of a tile's rows, in as many bytes as
// GGUF takes for it, arranged as Layout says. It is eight steps of fragments.cuh's
// product. A format decodes it once, for any number of vectors.

namespace tokenroof {

// Record is a lane's part: its codes, and the scales of its two rows, which all quarters load.
template <int Codes, int Headers, bool Tail = false> struct Record {
  static constexpr u32 headersAt = Codes * WARP * 16, tailAt = headersAt + Headers * stripRows * 16, bytes = tailAt + Tail * stripRows * 4;
  Chunk codes[Codes], headers[Headers ? Headers : 1];
  u32 tail;

  DEVICE void load(const u8* from) {
    UNROLL for (int i = 0; i < Codes; i++) codes[i] = loadOnce((const Chunk*)from + laneIndex() + i * WARP);
    UNROLL for (int i = 0; i < Headers; i++) headers[i] = loadOnce((const Chunk*)(from + headersAt) + slotIndex() + i * stripRows);
    if (Tail) tail = loadOnce((const u32*)(from + tailAt) + slotIndex());
  }
};

template <class U, class P, void Multiply(float (&)[2][U::held], Chunk, Pair)> struct Floats {
  typedef U Unit;
  typedef P Piece;
  typedef Record<steps, 0> Stored;
  Stored record;

  DEVICE void decode(const Stored& stored) { record = stored; }
  DEVICE void multiply(float (&sums)[2][Unit::held], Input<Unit> input) const {
    Pair x[steps];
    input.read(x);
    UNROLL for (int step = 0; step < steps; step++) Multiply(sums, record.codes[step], x[step]);
  }
};

// Matrix cores would round F32 to 10 bits.
typedef Floats<Lanes, FloatPiece<1, oneSingle>, Lanes::singles> F32;
typedef Floats<Cores, FloatPiece<2, twoHalves>, Cores::halves> F16;
typedef Floats<Cores, FloatPiece<2, twoBrains>, Cores::brains> BF16;

DEVICE int scaled(int factor, int product) { return times24(factor, product); }
DEVICE float scaled(float factor, int product) { return factor * product; }

// Quantised weights are scale * factor * code - minimumScale * minimum, with a signed byte
// for a code. A step has one or two factors for each row.
template <class Factor, int FactorsEach = 1, bool HasMinimum = false> struct Quantised {
  typedef Cores Unit;
  typedef BytePiece Piece;
  Chunk codes[steps], minimums;
  Factor factors[2][steps * FactorsEach];
  float scale[2], minimumScale[2];

  DEVICE void multiply(float (&sums)[2][Unit::held], Input<Unit> input) const {
    Pair x[steps];
    input.read(x);
    Factor total[2][Unit::held] = {};
    UNROLL for (int i = 0; i < steps * FactorsEach; i++) {
      int product[2][Unit::held] = {};
      if (FactorsEach == 1) Unit::bytes(product, codes[i / FactorsEach], x[i / FactorsEach]);
      else Unit::shortBytes(product, Pair{codes[i / 2][i % 2 * 2], codes[i / 2][i % 2 * 2 + 1]}, x[i / 2][i % 2]);
      EACH_SUM(Unit) total[strip][nth] += scaled(factors[strip][i], product[strip][nth]);
    }
    int offset[2][Unit::held] = {};
    if (HasMinimum) {
      const Chunk stepSums = input.stepSums();
      Unit::bytes(offset, minimums, Pair{stepSums[2], stepSums[3]});
      EACH_SUM(Unit) offset[strip][nth] *= 128;
      Unit::bytes(offset, minimums, Pair{stepSums[0], stepSums[1]});
    }
    EACH_SUM(Unit) {
      float sum = scale[strip] * float(total[strip][nth]);
      if (HasMinimum) sum -= minimumScale[strip] * float(offset[strip][nth]);
      sums[strip][nth] += input.scale(nth) * sum;
    }
  }
};

constexpr u32 everyByte(u32 byte) { return byte * 0x01010101u; }
constexpr u32 packBytes(int a, int b, int c, int d) { return u8(a) | u8(b) << 8 | u8(c) << 16 | u32(u8(d)) << 24; }
DEVICE u32 byteAt(u32 word, int i) { return permute(word, 0, NVIDIA ? 0x4440 + i : 0x04040400 + i); }
DEVICE float halfAt(Chunk words, int i) { return halfToFloat(words[i / 2] >> i % 2 * 16); }
template <class T> DEVICE T moveBit(T words, int from, int to) { return from > to ? words >> (from - to) : words << (to - from); }

#define EACH_STEP UNROLL for (int step = 0; step < steps; step++)
#define EACH_ROW UNROLL for (int strip = 0; strip < 2; strip++)

struct Q8_0 : Quantised<float> {
  typedef Record<8, 2> Stored;
  DEVICE void decode(const Stored& r) {
    EACH_STEP codes[step] = r.codes[step];
    EACH_ROW EACH_STEP factors[strip][step] = halfAt(r.headers[strip], step);
    EACH_ROW scale[strip] = 1;
  }
};

// The codes of Q4_0 and Q6_K are stored signed. At the top of a byte they are a multiple of the weight.
struct Q4_0 : Quantised<float> {
  typedef Record<4, 2> Stored;
  DEVICE void decode(const Stored& r) {
    EACH_STEP codes[step] = moveBit(r.codes[step / 2], step % 2 * 4, 4) & everyByte(0xf0);
    EACH_ROW EACH_STEP factors[strip][step] = halfAt(r.headers[strip], step);
    EACH_ROW scale[strip] = 1.0f / 16;
  }
};

struct Q6_K : Quantised<int, 2> {
  typedef Record<6, 2, true> Stored;
  DEVICE void decode(const Stored& r) {
    EACH_STEP {
      const Chunk low = moveBit(r.codes[step / 2], step % 2 * 4, 2), high = moveBit(r.codes[4 + step / 4], step % 4 * 2, 6);
      codes[step] = (low & everyByte(0x3c)) | (high & everyByte(0xc0));
    }
    EACH_ROW {
      UNROLL for (int i = 0; i < 2 * steps; i++) factors[strip][i] = (signed char)(r.headers[strip][i / 4] >> i % 4 * 8);
      scale[strip] = halfToFloat(r.tail >> 16 * strip) * (1.0f / 4);
    }
  }
};

template <int Bits> struct WithMinimum : Quantised<int, 1, true> {
  typedef Record<Bits, 2> Stored;
  DEVICE void decode(const Stored& r) {
    EACH_STEP {
      codes[step] = r.codes[step / 2] >> step % 2 * 4 & everyByte(0x0f);
      if (Bits == 5) codes[step] |= moveBit(r.codes[Bits - 1], step, 4) & everyByte(0x10);
    }
    EACH_ROW {
      const Chunk h = r.headers[strip];
      const u32 sixBits[2] = {h[1] & everyByte(0x3f), (h[3] & everyByte(0x0f)) | (h[1] >> 2 & everyByte(0x30))};
      EACH_STEP factors[strip][step] = byteAt(sixBits[step / 4], step % 4);
      minimums[strip] = h[2] & everyByte(0x3f);
      minimums[2 + strip] = (h[3] >> 4 & everyByte(0x0f)) | (h[2] >> 2 & everyByte(0x30));
      scale[strip] = halfAt(h, 0), minimumScale[strip] = halfAt(h, 1) * (1.0f / 4);  // every quarter adds the minimums
    }
  }
};
typedef WithMinimum<4> Q4_K;
typedef WithMinimum<5> Q5_K;

// lookUp finds four nibbles in 16 bytes: one permute in each half of the table, and
// a third that picks by the nibble's top bit. NVIDIA's selectors are nibbles side by
// side, and AMD's are bytes, so Layout packs them differently.
DEVICE Chunk lookUp(Chunk nibbles, int step, Chunk table) {
  Chunk found;
  UNROLL for (int i = 0; i < 4; i++) {
    const u32 index = NVIDIA ? (nibbles[i] & 0x77777777u) >> step % 2 * 16 : nibbles[i] >> step % 2 * 4 & everyByte(7);
    const u32 pick = NVIDIA ? ((nibbles[i] >> 1 & 0x44444444u) | 0x32103210u) >> step % 2 * 16
                            : (nibbles[i] >> (step % 2 * 4 + 1) & everyByte(4)) | 0x03020100u;
    found[i] = permute(permute(table[0], table[1], index), permute(table[2], table[3], index), pick);
  }
  return found;
}

struct IQ4_XS : Quantised<int> {
  typedef Record<4, 1> Stored;
  DEVICE void decode(const Stored& r) {
    const Chunk levels = {packBytes(-127, -104, -83, -65), packBytes(-49, -35, -22, -10), packBytes(1, 13, 25, 38), packBytes(53, 69, 89, 113)};
    EACH_STEP codes[step] = lookUp(r.codes[step / 2], step, levels);
    EACH_ROW {
      const u32 first = r.headers[0][2 * strip], lows = r.headers[0][2 * strip + 1];
      // The top bit pairs, spread to the bytes that hold the low nibbles of the even steps and of the odd ones.
      const u32 doubled = permute(first, first, NVIDIA ? 0x3322 : 0x03030202), tops = (doubled & 0x000f000fu) | (doubled >> 4 & 0x0f000f00u);
      const u32 sixBits[2] = {(lows & everyByte(0x0f)) | (tops << 4 & everyByte(0x30)), (lows >> 4 & everyByte(0x0f)) | (tops << 2 & everyByte(0x30))};
      EACH_STEP factors[strip][step] = int(byteAt(sixBits[step % 2], step / 2)) - 32;
      scale[strip] = halfToFloat(first);
    }
  }
};

struct MXFP4 : Quantised<float> {
  typedef Record<4, 1> Stored;
  DEVICE void decode(const Stored& r) {
    const Chunk twice = {packBytes(0, 1, 2, 3), packBytes(4, 6, 8, 12), packBytes(0, -1, -2, -3), packBytes(-4, -6, -8, -12)};
    EACH_STEP codes[step] = lookUp(r.codes[step / 2], step, twice);
    EACH_ROW EACH_STEP factors[strip][step] = asFloat(byteAt(r.headers[0][2 * strip + step / 4], step % 4) << 23);
    EACH_ROW scale[strip] = 0.5f;
  }
};

}  // namespace tokenroof
