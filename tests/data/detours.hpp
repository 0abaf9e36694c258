// Operations whose traits fit their copy(). CuTe calls it in the usual way only for the first three.
#pragma once

#include <cute/tensor.hpp>

#define TENSORS class SE, class SL, class DE, class DL
#define OPERANDS cute::Tensor<SE, SL> const&, cute::Tensor<DE, DL>&

namespace mine {

struct Load : cute::SM75_U32x2_LDSM_N {};
struct WithUnusedMember : Load {};
struct WithUnchosenFriend : Load {};
struct WithFriend : Load {};
struct WithInheritedFriend : Load {};
struct WithOwnNamespace : Load {};
struct WithFreeOverload : Load {};
struct WithPredicate : Load {};
struct WithOtherCallee : Load {};
struct WithConstOverload : Load {
  __device__ static void copy(cute::uint128_t& row, uint32_t& a, uint32_t& b) {
    Load::copy(row, a, b);
  }
  __device__ static void copy(cute::uint128_t const& row, uint32_t& a, uint32_t& b) {
    Load::copy(row, b, a);
  }
};
struct Exchanged : Load {
  __device__ static void copy(cute::uint128_t const& row, uint32_t& a, uint32_t& b) {
    Load::copy(row, b, a);
  }
};

using Layouts = cute::Copy_Traits<cute::SM75_U32x2_LDSM_N>;

template <class Op>
struct Unpack {
  template <TENSORS>
  __device__ friend void copy_unpack(cute::Copy_Traits<Op> const&, OPERANDS) {}
};

// CuTe's general one needs no conversion to a base, so it wins.
struct Unchosen {
  template <TENSORS>
  __device__ friend void copy_unpack(Unchosen const&, OPERANDS) {}
};

template <TENSORS>
__device__ void copy_unpack(cute::Copy_Traits<WithOwnNamespace> const&, OPERANDS) {}

}  // namespace mine

namespace cute {

template <>
struct Copy_Traits<mine::Load> : mine::Layouts {};
template <>
struct Copy_Traits<mine::WithUnusedMember> : mine::Layouts {
  template <TENSORS>
  __device__ static void copy_unpack(Copy_Traits const&, OPERANDS) {}
};
template <>
struct Copy_Traits<mine::WithUnchosenFriend> : mine::Layouts, mine::Unchosen {};
template <>
struct Copy_Traits<mine::WithFriend> : mine::Layouts {
  template <TENSORS>
  __device__ friend void copy_unpack(Copy_Traits const&, OPERANDS) {}
};
template <>
struct Copy_Traits<mine::WithInheritedFriend> : mine::Layouts,
                                                mine::Unpack<mine::WithInheritedFriend> {};
template <>
struct Copy_Traits<mine::WithOwnNamespace> : mine::Layouts {};
template <>
struct Copy_Traits<mine::WithFreeOverload> : mine::Layouts {};
template <TENSORS>
__device__ void copy_unpack(Copy_Traits<mine::WithFreeOverload> const&, OPERANDS) {}
template <>
struct Copy_Traits<mine::WithPredicate> : mine::Layouts {
  __device__ Copy_Traits<SM75_U16x4_LDSM_T> with(bool) const { return {}; }
};
template <>
struct Copy_Traits<mine::WithConstOverload> : mine::Layouts {};
template <>
struct Copy_Traits<mine::WithOtherCallee> : mine::Layouts {};
template <>
struct CPY_Op<Copy_Traits<mine::WithOtherCallee>> {
  using type = mine::Exchanged;
};

}  // namespace cute
