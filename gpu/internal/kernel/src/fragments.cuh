// One shape of matrix product, for matrix cores and for plain lanes.
//
// A warp multiplies a tile of two strips of rows by a tile of vectors. A lane has
// one row of each strip, by its slot, and a quarter of the columns: two words of
// each row, and the matching two words of one vector. Its sums are of its own rows,
// so no lane needs another's scales. The vendors' layouts all fit that:
//
// - NVIDIA, PTX ISA, "Matrix Fragments for mma.m16n8k16" and "for mma.m16n8k32".
//   The rows are A and the vectors B.
// - AMD, the CDNA ISA references, chapter "Matrix Arithmetic Instructions", as printed
//   by the AMD Matrix Instruction Calculator. The vectors are A and a strip is B.

namespace tokenroof {

constexpr u32 stripRows = WARP / 4, tileRows = 2 * stripRows;  // twin: Target.TileRows

DEVICE u32 slotIndex() { return NVIDIA ? laneIndex() / 4 : laneIndex() % stripRows; }  // twin: Target.lane
DEVICE u32 quarterIndex() { return NVIDIA ? laneIndex() % 4 : laneIndex() / stripRows; }

// In the operand `rows`, word 2 * i + strip is word i of that strip's row.
// The one of shortBytes has only a first word.

// Lanes has a tile of one vector, and leaves each quarter its own part of a sum.
struct Lanes {
  static constexpr u32 tileVectors = 1, held = 1;
  DEVICE static u32 inputVector() { return 0; }
  DEVICE static u32 outputVector(u32) { return 0; }
  DEVICE static bool holdsTotal() { return quarterIndex() == 0; }
  DEVICE static float total(float part) {
    UNROLL for (u32 bit = 1; bit < 4; bit *= 2) part += asFloat(shuffleXor(asBits(part), NVIDIA ? bit : bit * stripRows));
    return part;
  }

  DEVICE static void shortBytes(int (&sums)[2][1], Pair rows, u32 x) {
    UNROLL for (int strip = 0; strip < 2; strip++) sums[strip][0] = dot4(rows[strip], x, sums[strip][0]);
  }
  DEVICE static void bytes(int (&sums)[2][1], Chunk rows, Pair x) {
    UNROLL for (int i = 0; i < 4; i++) sums[i % 2][0] = dot4(rows[i], x[i / 2], sums[i % 2][0]);
  }
  DEVICE static void singles(float (&sums)[2][1], Chunk rows, Pair x) {
    UNROLL for (int i = 0; i < 4; i++) sums[i % 2][0] += asFloat(rows[i]) * asFloat(x[i / 2]);
  }
  DEVICE static void halves(float (&sums)[2][1], Chunk rows, Pair x) {
    UNROLL for (int i = 0; i < 4; i++) {
      sums[i % 2][0] += halfToFloat(rows[i]) * halfToFloat(x[i / 2]);
      sums[i % 2][0] += halfToFloat(rows[i] >> 16) * halfToFloat(x[i / 2] >> 16);
    }
  }
  DEVICE static void brains(float (&sums)[2][1], Chunk rows, Pair x) {
    singles(sums, rows << 16, x << 16);
    singles(sums, rows & 0xffff0000u, x & 0xffff0000u);
  }
};

#if CORES == NO_CORES
typedef Lanes Cores;
#else
struct Cores {
  static constexpr u32 tileVectors = WARP / 4, held = tileVectors / 4;  // twin: Target.TileVectors
  DEVICE static u32 inputVector() { return slotIndex(); }
  DEVICE static u32 outputVector(u32 nth) { return quarterIndex() * held + nth; }
  DEVICE static bool holdsTotal() { return true; }
  DEVICE static float total(float sum) { return sum; }

#if CORES == MMA
  DEVICE static void shortBytes(int (&s)[2][2], Pair rows, u32 x) { mmaBytes16(s[0][0], s[0][1], s[1][0], s[1][1], rows, x); }
  DEVICE static void bytes(int (&s)[2][2], Chunk rows, Pair x) { mmaBytes32(s[0][0], s[0][1], s[1][0], s[1][1], rows, x); }
  DEVICE static void halves(float (&s)[2][2], Chunk rows, Pair x) { mmaHalves16(s[0][0], s[0][1], s[1][0], s[1][1], rows, x); }
  DEVICE static void brains(float (&s)[2][2], Chunk rows, Pair x) { mmaBrains16(s[0][0], s[0][1], s[1][0], s[1][1], rows, x); }
#else
#define EACH_STRIP(Sums, product)                                          \
  UNROLL for (int strip = 0; strip < 2; strip++) {                         \
    Sums c = {s[strip][0], s[strip][1], s[strip][2], s[strip][3]};         \
    c = product;                                                           \
    UNROLL for (int i = 0; i < 4; i++) s[strip][i] = c[i];                 \
  }
  DEVICE static Pair row(Chunk rows, int strip) { return Pair{rows[strip], rows[2 + strip]}; }

  DEVICE static void halves(float (&s)[2][4], Chunk rows, Pair x) { EACH_STRIP(Float4, mfmaHalves16(x, row(rows, strip), c)) }
  DEVICE static void brains(float (&s)[2][4], Chunk rows, Pair x) {
#if CORES == CDNA1
    EACH_STRIP(Float4, mfmaBrains8(x[1], rows[2 + strip], mfmaBrains8(x[0], rows[strip], c)))
#else
    EACH_STRIP(Float4, mfmaBrains16(x, row(rows, strip), c))
#endif
  }
#if CORES == CDNA3
  DEVICE static void bytes(int (&s)[2][4], Chunk rows, Pair x) { EACH_STRIP(Int4, mfmaBytes32(x, row(rows, strip), c)) }
  DEVICE static void shortBytes(int (&s)[2][4], Pair rows, u32 x) { bytes(s, Chunk{rows[0], rows[1], 0, 0}, Pair{x, 0}); }
#else
  DEVICE static void shortBytes(int (&s)[2][4], Pair rows, u32 x) { EACH_STRIP(Int4, mfmaBytes16(x, rows[strip], c)) }
  DEVICE static void bytes(int (&s)[2][4], Chunk rows, Pair x) {
    UNROLL for (int i = 0; i < 2; i++) shortBytes(s, Pair{rows[2 * i], rows[2 * i + 1]}, x[i]);
  }
#endif
#endif
};
#endif

// EACH_SUM visits a lane's sums for one tile of vectors.
#define EACH_SUM(Unit) UNROLL for (u32 strip = 0; strip < 2; strip++) UNROLL for (u32 nth = 0; nth < Unit::held; nth++)

}  // namespace tokenroof
