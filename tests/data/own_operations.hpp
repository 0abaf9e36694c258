// Operations that are right, wrong or beyond tracing in one way each.
#pragma once

#include <cute/atom/copy_traits_sm75.hpp>

namespace mine {

// The result registers are in the wrong order.
struct Exchanged {
  using SRegisters = cute::uint128_t[1];
  using DRegisters = uint32_t[2];

  __device__ static void copy(cute::uint128_t const& row, uint32_t& first, uint32_t& second) {
    asm volatile("ldmatrix.sync.aligned.x2.m8n8.shared.b16 {%0, %1}, [%2];"
                 : "=r"(second), "=r"(first)
                 : "r"(cute::cast_smem_ptr_to_uint(&row)));
  }
};

// Neighbouring lanes exchange halves, with a shuffle and shifts.
struct Halves {
  using SRegisters = uint32_t[1];
  using DRegisters = uint32_t[1];

  __device__ static void copy(uint32_t const& own, uint32_t& result) {
    const uint32_t other = __shfl_xor_sync(0xFFFFFFFF, own, 1);
    result = threadIdx.x % 2 == 0 ? (own & 0xFFFF) | other << 16 : other >> 16 | (own & 0xFFFF0000);
  }
};

// A copy by way of an instruction that no catalogue of copies has.
struct Reversing {
  using SRegisters = uint32_t[1];
  using DRegisters = uint32_t[1];

  __device__ static void copy(uint32_t const& own, uint32_t& result) {
    result = __brev(__shfl_xor_sync(0xFFFFFFFF, __brev(own), 0));
  }
};

// No copy at all.
struct Adding {
  using SRegisters = uint32_t[1];
  using DRegisters = uint32_t[1];

  __device__ static void copy(uint32_t const& own, uint32_t& result) { result = own + 1; }
};

template <class Word>
struct Plain {
  using SRegisters = Word[1];
  using DRegisters = Word[1];

  __device__ static void copy(Word const& from, Word& to) { to = from; }
};

}  // namespace mine

#define ATOMCHECK_WORD_TRAITS(Op)                             \
  template <>                                                 \
  struct Copy_Traits<Op> {                                    \
    using ThrID = Layout<_32>;                                \
    using SrcLayout = Layout<Shape<_32, _32>, Stride<_32, _1>>; \
    using DstLayout = SrcLayout;                              \
    using RefLayout = SrcLayout;                              \
  }

template <>
struct cute::Copy_Traits<mine::Exchanged> : cute::Copy_Traits<cute::SM75_U32x2_LDSM_N> {};

namespace cute {

template <>
struct Copy_Traits<mine::Halves> {
  using ThrID = Layout<_32>;
  using SrcLayout = Layout<Shape<_32, _32>, Stride<_32, _1>>;
  using DstLayout = Layout<Shape<Shape<_2, _16>, Shape<_16, _2>>, Stride<Stride<_16, _64>, Stride<_1, _32>>>;
  using RefLayout = SrcLayout;
};

ATOMCHECK_WORD_TRAITS(mine::Reversing);
ATOMCHECK_WORD_TRAITS(mine::Adding);

#if 0
template <>
struct Copy_Traits<NeverDeclared> {};
#endif

template <class Word>
struct Copy_Traits<mine::Plain<Word>> {
  using ThrID = Layout<_1>;
  using SrcLayout = Layout<Shape<_1, Int<8 * sizeof(Word)>>>;
  using DstLayout = SrcLayout;
  using RefLayout = SrcLayout;
};

}  // namespace cute
