// The SIMD targets that are compiled: AVX-512, AVX2, NEON and Highway's fallback. Comes before any header of Highway.
#pragma once

// The old x86 targets would cost build time for few machines, and SVE's vectors cannot be kept in arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

// Arrays of vectors stay in registers only if the loops over them are unrolled, which -O2 does not do unasked.
#define GF_UNROLL _Pragma("GCC unroll 32")
