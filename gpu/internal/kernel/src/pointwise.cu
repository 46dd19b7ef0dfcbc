// Passes over each token's activations, and the scan of a recurrent state.

namespace tokenroof {

constexpr u32 pointwiseThreads = 512;  // twin: PointwiseThreads
constexpr float normEpsilon = 1e-6f;   // twin: NormEpsilon

// Twin: Pointwise.
struct Pointwise {
  Float4* y;
  Signal input;
  const Float4* constant;  // stands for a norm's weights and for the residual
  u32 tokens, fours, terms;
};

// A block takes a token.
KERNEL(pointwiseThreads) norm(Pointwise p) {
  admitLater();
  const float* x = p.input.vector(blockIndex(), p.tokens);
  awaitEarlier();
  // A thread's first values stay in registers, which spares a model of usual width a second wait for memory.
  constexpr u32 kept = 4;
  Float4 scaled[kept];
  float sum = 0;
  UNROLL for (u32 k = 0; k < kept; k++) {
    const u32 i = threadIndex() + k * pointwiseThreads, within = lesser(i, p.fours - 1);
    const Float4 four = p.input.four(x, 4 * within);
    sum += i < p.fours ? squares(four) : 0, scaled[k] = four * p.constant[within];
  }
  ROLLED for (u32 i = threadIndex() + kept * pointwiseThreads; i < p.fours; i += pointwiseThreads) sum += squares(p.input.four(x, 4 * i));
  sum = sumOver<WARP>(sum);
  if (laneIndex() == 0) sharedAt<float>(0)[threadIndex() / WARP] = sum;
  barrier();
  sum = 0;
  UNROLL for (u32 warp = 0; warp < pointwiseThreads / WARP; warp++) sum += sharedAt<float>(0)[warp];
  const float factor = reciprocalRoot(sum * reciprocal(4 * p.fours) + normEpsilon);
  Float4* y = p.y + u64(blockIndex()) * p.fours;
  UNROLL for (u32 k = 0; k < kept; k++) {
    if (const u32 i = threadIndex() + k * pointwiseThreads; i < p.fours) y[i] = scaled[k] * factor;
  }
  ROLLED for (u32 i = threadIndex() + kept * pointwiseThreads; i < p.fours; i += pointwiseThreads) y[i] = p.input.four(x, 4 * i) * p.constant[i] * factor;
}

// A thread takes four activations, and adds what `term` makes of each of their inputs to the constant.
template <class Term> DEVICE void eachFour(const Pointwise& p, Term term) {
  admitLater();
  const u32 at = blockIndex() * pointwiseThreads + threadIndex(), token = at / p.fours, i = at % p.fours;
  Float4 sum = p.constant[i];
  awaitEarlier();
  if (token >= p.tokens) return;
  _Pragma("unroll 4") for (u32 nth = 0; nth < p.terms; nth++) sum += term(p.input.four(p.input.vector(token * p.terms + nth, p.tokens * p.terms), 4 * i));
  p.y[at] = sum;
}

KERNEL(pointwiseThreads) activation(Pointwise p) {
  eachFour(p, [](Float4 x) {
    UNROLL for (int i = 0; i < 4; i++) x[i] *= reciprocal(1 + powerOfTwo(-log2OfE * x[i]));
    return x;
  });
}

KERNEL(pointwiseThreads) sum(Pointwise p) {
  const float weight = reciprocal(p.terms);
  eachFour(p, [=](Float4 x) { return x * weight; });
}

constexpr u32 stateFours = 4;     // of each lane; twin: Target.StateFloats
constexpr float decay = 0.875f;  // twin: Decay

// Twin: Scan.
struct Scan {
  float* y;
  Signal input;
  Float4* states;
  u32 sequences, each, pieces;
};

// A warp keeps a piece of a state in registers while its sequence's tokens pass. That has
// the memory traffic of a recurrent block, but not any one's formula.
KERNEL(pointwiseThreads) scan(Scan p) {
  admitLater();
  awaitEarlier();
  const u32 piece = blockIndex() * (pointwiseThreads / WARP) + warpIndex(), first = piece / p.pieces * p.each;
  if (piece >= p.sequences * p.pieces) return;
  Float4 *stored = p.states + u64(piece) * stateFours * WARP + laneIndex(), state[stateFours];
  UNROLL for (u32 i = 0; i < stateFours; i++) state[i] = stored[i * WARP];
  ROLLED for (u32 token = first; token < first + p.each; token++) {
    const float* x = p.input.vector(token, p.sequences * p.each);
    float sum = 0;
    UNROLL for (u32 i = 0; i < stateFours; i++) {
      state[i] = decay * state[i] + (1 - decay) * p.input.four(x, 4 * (i * WARP + laneIndex()));
      sum += squares(state[i]);
    }
    const float mean = sumOver<WARP>(sum) * (1.0f / (4 * stateFours * WARP)) + normEpsilon;
    if (laneIndex() == 0) p.y[u64(token) * p.pieces + piece % p.pieces] = mean * reciprocalRoot(mean);
  }
  UNROLL for (u32 i = 0; i < stateFours; i++) stored[i * WARP] = state[i];
}

}  // namespace tokenroof
