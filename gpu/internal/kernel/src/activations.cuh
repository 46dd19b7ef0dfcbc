// Activations as a product reads them. A vector is cut into pieces, one for each
// record of a row: 64 words, in which word 8 * step + 4 * i + quarter of the plain
// order lies at 16 * (step / 2) + 4 * quarter + 2 * (step % 2) + i. So a lane gets
// two steps from one load. Twin: Layout.Activations.
//
// round makes a piece from floats. It takes 32 lanes, each with the two words of
// one step and quarter, and writes nothing unless it is wanted.

namespace tokenroof {

constexpr int steps = 8;

DEVICE void storeWords(u8* piece, Pair words) {
  const u32 step = threadIndex() % 32 / 4, quarter = threadIndex() % 4;
  *(Pair*)(piece + step / 2 * 64 + quarter * 16 + step % 2 * 8) = words;
}

// The first of the Each floats of one of this lane's words.
template <int Each> DEVICE const float* floatsOfWord(const Signal& in, const float* vector, u32 record, u32 i) {
  return vector + in.wrap((record * 64 + threadIndex() % 32 / 4 * 8 + 4 * i + threadIndex() % 4) * Each);
}

template <int Each, u32 Pack(const float*)> struct FloatPiece {
  static constexpr u32 bytes = 256;
  DEVICE static void round(u8* piece, bool wanted, const Signal& in, const float* vector, u32 record) {
    if (wanted) storeWords(piece, Pair{Pack(floatsOfWord<Each>(in, vector, record, 0)), Pack(floatsOfWord<Each>(in, vector, record, 1))});
  }
};

DEVICE u32 oneSingle(const float* x) { return asBits(x[0]); }
DEVICE u32 twoHalves(const float* x) { return packHalves(x[0], x[1]); }
DEVICE u32 twoBrains(const float* x) { return (asBits(x[0]) + 0x8000) >> 16 | ((asBits(x[1]) + 0x8000) & 0xffff0000u); }

// BytePiece is 256 signed bytes with one scale, which lets a format's integer
// factors be applied before any float. After them come the sums of the eight
// steps, as the low seven bits of each and then the rest, and the scale four
// times over, so that quarters read it from different banks.
struct BytePiece {
  static constexpr u32 sumsAt = 256, scaleAt = 272, bytes = 288;
  DEVICE static void round(u8* piece, bool wanted, const Signal& in, const float* vector, u32 record) {
    const Float4 first = *(const Float4*)floatsOfWord<4>(in, vector, record, 0), second = *(const Float4*)floatsOfWord<4>(in, vector, record, 1);
    const float most = maxOver<32>(greater(peak(first), peak(second))), factor = factorToBytes(most);
    const Pair words = {roundToBytes(first, factor), roundToBytes(second, factor)};
    int sum = dot4(words[0], 0x01010101, dot4(words[1], 0x01010101, 0));
    UNROLL for (u32 mask = 1; mask < 4; mask *= 2) sum += shuffleXor(sum, mask);
    if (!wanted) return;
    storeWords(piece, words);
    const u32 step = threadIndex() % 32 / 4, quarter = threadIndex() % 4;
    if (quarter < 2) piece[sumsAt + quarter * steps + step] = quarter ? sum >> 7 : sum & 127;
    if (step == 0) ((float*)(piece + scaleAt))[quarter] = most * (1.0f / 127);
  }
};

// Input is one lane's view of the pieces of a tile of vectors, in shared memory.
template <class Unit> struct Input {
  const u8* first;
  u32 pitch;  // from one vector to the next
  u32 last;   // the vector that stands for those after it, whose sums are dropped

  DEVICE const u8* piece(u32 vector) const { return first + lesser(vector, last) * pitch; }
  DEVICE const u8* own() const { return piece(Unit::inputVector()); }
  DEVICE void read(Pair (&words)[steps]) const {
    UNROLL for (int step = 0; step < steps; step += 2) {
      const Chunk both = *(const Chunk*)(own() + step * 32 + quarterIndex() * 16);
      words[step] = Pair{both[0], both[1]}, words[step + 1] = Pair{both[2], both[3]};
    }
  }
  DEVICE Chunk stepSums() const { return *(const Chunk*)(own() + BytePiece::sumsAt); }
  DEVICE float scale(u32 nth) const { return ((const float*)(piece(Unit::outputVector(nth)) + BytePiece::scaleAt))[quarterIndex()]; }
};

}  // namespace tokenroof
