// The stmatrix traits, derived from the ldmatrix ones: a store is its load run backwards.
#pragma once

#include <cute/arch/copy_sm90.hpp>
#include <cute/atom/copy_traits_sm75.hpp>

template <class Load>
struct Reversed {
  using ThrID = typename cute::Copy_Traits<Load>::ThrID;
  using SrcLayout = typename cute::Copy_Traits<Load>::DstLayout;
  using DstLayout = typename cute::Copy_Traits<Load>::SrcLayout;
  using RefLayout = SrcLayout;
};

namespace cute {

template <>
struct Copy_Traits<SM90_U32x1_STSM_N> : Reversed<SM75_U32x1_LDSM_N> {};
template <>
struct Copy_Traits<SM90_U32x2_STSM_N> : Reversed<SM75_U32x2_LDSM_N> {};
template <>
struct Copy_Traits<SM90_U32x4_STSM_N> : Reversed<SM75_U32x4_LDSM_N> {};
template <>
struct Copy_Traits<SM90_U16x2_STSM_T> : Reversed<SM75_U16x2_LDSM_T> {};
template <>
struct Copy_Traits<SM90_U16x4_STSM_T> : Reversed<SM75_U16x4_LDSM_T> {};
template <>
struct Copy_Traits<SM90_U16x8_STSM_T> : Reversed<SM75_U16x8_LDSM_T> {};

}  // namespace cute
