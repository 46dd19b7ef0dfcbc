// The kernels serve both vendors and include no header: kernel.go joins the files
// of a module. It also sets WARP, NVIDIA (1 or 0) and CORES, the kind of matrix
// cores. What is marked "twin" has a counterpart in Go.

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

// The values of CORES. Twin: Cores.
#define NO_CORES 0
#define MMA 1
#define CDNA1 2
#define CDNA2 3
#define CDNA3 4

namespace tokenroof {

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef u32 Pair __attribute__((vector_size(8)));
typedef u32 Chunk __attribute__((vector_size(16)));
typedef int Int4 __attribute__((vector_size(16)));
typedef float Float4 __attribute__((vector_size(16)));

}  // namespace tokenroof
