// Compiled by nvcc after a user's header. It leaves each atom's layouts in the PTX as text, and
// gives each copy() a function of one form.
#include <cute/atom/copy_traits.hpp>
#include <cute/layout.hpp>
#include <type_traits>
#include <utility>

// Not every version of CuTe has these, and a header may not have included them.
namespace cute {
template <class>
struct CPY_Op;
template <class, class>
struct SM80_CP_ASYNC_CACHEALWAYS;
template <class, class>
struct SM80_CP_ASYNC_CACHEGLOBAL;
template <class, class>
struct SM80_CP_ASYNC_CACHEALWAYS_ZFILL;
template <class, class>
struct SM80_CP_ASYNC_CACHEGLOBAL_ZFILL;

namespace detail {
template <class>
struct CallCOPY;
}

// An argument's type leads to one of these just where it leads to CuTe's copy_unpack for tensor
// memory.
namespace SM100::TMEM {
namespace LOAD {
void atomcheck_is_for_tensor_memory(const void*);
}
namespace STORE {
void atomcheck_is_for_tensor_memory(const void*);
}
namespace UTCCP {
void atomcheck_is_for_tensor_memory(const void*);
}
}  // namespace SM100::TMEM
}  // namespace cute

namespace atomcheck_probe {

struct Text {
  char characters[2048] = {};
  int length = 0;

  constexpr void Put(char character) { characters[length++] = character; }
  constexpr void PutNumber(long long number) {
    if (number < 0) Put('-');
    const long long size = number < 0 ? -number : number;
    if (size >= 10) PutNumber(size / 10);
    Put(static_cast<char>('0' + size % 10));
  }
};

template <class T>
struct Printer {
  static constexpr void To(Text& text) {
    if constexpr (requires { std::integral_constant<long long, T::value>{}; }) {
      text.PutNumber(T::value);
    } else {
      text.Put('?');
    }
  }
};

template <class T>
constexpr void Print(Text& text) {
  Printer<std::remove_cvref_t<T>>::To(text);
}

template <class... Entries>
struct Printer<cute::tuple<Entries...>> {
  static constexpr void To(Text& text) {
    char separator = '(';
    ((text.Put(separator), Print<Entries>(text), separator = ','), ...);
    text.Put(')');
  }
};

template <class Shape, class Stride>
struct Printer<cute::Layout<Shape, Stride>> {
  static constexpr void To(Text& text) {
    Print<Shape>(text);
    text.Put(':');
    Print<Stride>(text);
  }
};

// "ThrID|SrcLayout|DstLayout|RefLayout|ValID", with nothing for one that is absent.
template <class... Arguments>
constexpr Text Layouts() {
  using Traits = cute::Copy_Traits<Arguments...>;
  static_assert(sizeof(Traits) > 0);
  Text text;
  if constexpr (requires { typename Traits::ThrID; }) Print<typename Traits::ThrID>(text);
  text.Put('|');
  if constexpr (requires { typename Traits::SrcLayout; }) Print<typename Traits::SrcLayout>(text);
  text.Put('|');
  if constexpr (requires { typename Traits::DstLayout; }) Print<typename Traits::DstLayout>(text);
  text.Put('|');
  if constexpr (requires { typename Traits::RefLayout; }) Print<typename Traits::RefLayout>(text);
  text.Put('|');
  if constexpr (requires { typename Traits::ValID; }) Print<typename Traits::ValID>(text);
  return text;
}

// The twin of CuTe's general copy_unpack. Beside it a call is ambiguous, unless a third is better
// than both.
template <class Traits, class SE, class SL, class DE, class DL>
void copy_unpack(Traits const&, cute::Tensor<SE, SL> const&, cute::Tensor<DE, DL>&);

using AnyTensor = cute::Tensor<cute::ViewEngine<unsigned*>, cute::Layout<cute::_1>>;

template <class Traits>
concept HasSpecialUnpack =
    requires(Traits const& traits, AnyTensor const& source, AnyTensor& destination) {
      copy_unpack(traits, source, destination);
    };

template <class T, template <class, class> class Template>
constexpr bool kIsInstance = false;
template <class S, class D, template <class, class> class Template>
constexpr bool kIsInstance<Template<S, D>, Template> = true;

// CuTe has a copy_unpack or a with() for these, which hands the operands to copy() in order.
template <class Op>
concept IsUnpackedByCute = kIsInstance<Op, cute::SM80_CP_ASYNC_CACHEALWAYS> ||
                           kIsInstance<Op, cute::SM80_CP_ASYNC_CACHEGLOBAL> ||
                           kIsInstance<Op, cute::SM80_CP_ASYNC_CACHEALWAYS_ZFILL> ||
                           kIsInstance<Op, cute::SM80_CP_ASYNC_CACHEGLOBAL_ZFILL> ||
                           requires(Op* op) { atomcheck_is_for_tensor_memory(op); };

// copy_if runs the traits that with(predicate) gives.
template <class Traits>
concept ChangesUnderPredicate = requires(Traits& traits) {
  requires !std::is_same_v<std::remove_cvref_t<decltype(traits.with(true))>,
                           std::remove_const_t<Traits>>;
};

// The operation whose copy() the general copy_unpack calls.
template <class Op, class... Arguments>
struct Called {
  using type = Op;
};
template <class Op, class... Arguments>
  requires requires { typename cute::CPY_Op<cute::Copy_Traits<Op, Arguments...>>::type; } &&
           (!IsUnpackedByCute<Op>)
struct Called<Op, Arguments...> : cute::CPY_Op<cute::Copy_Traits<Op, Arguments...>> {};

template <class Op>
concept GoesThroughCallCopy = !IsUnpackedByCute<Op> && sizeof(cute::detail::CallCOPY<Op>) > 0;

template <class Op>
concept HasRegisters =
    std::is_array_v<typename Op::SRegisters> && std::is_array_v<typename Op::DRegisters>;

template <class T, size_t>
using Each = std::remove_extent_t<T>;

// CuTe hands over the sources as const or not, as the tensor is. One overload takes each.
template <class Op, size_t... I, size_t... J>
constexpr bool TellsConstApart(std::index_sequence<I...>, std::index_sequence<J...>) {
  using S = typename Op::SRegisters;
  using D = typename Op::DRegisters;
  return requires(const Each<S, 0>* source, Each<D, 0>* destination) {
    static_cast<void (*)(Each<S, I> & ..., Each<D, J> & ...)>(&Op::copy);
    Op::copy(source[I]..., destination[J]...);
  } && !std::is_const_v<S>;
}

template <class Op>
concept HasCopyForConst =
    HasRegisters<Op> &&
    TellsConstApart<Op>(std::make_index_sequence<std::extent_v<typename Op::SRegisters>>(),
                        std::make_index_sequence<std::extent_v<typename Op::DRegisters>>());

// The members of Dispatch, in detours.h, as a 0 or a 1 each.
template <class Op, class... Arguments>
constexpr Text Dispatch() {
  using Traits = cute::Copy_Traits<Op, Arguments...>;
  Text text;
  text.PutNumber(HasSpecialUnpack<Traits>);
  text.PutNumber(HasSpecialUnpack<cute::Copy_Traits<cute::UniversalCopy<Text, Text>>>);
  text.PutNumber(IsUnpackedByCute<Op>);
  text.PutNumber(ChangesUnderPredicate<const Traits>);
  text.PutNumber(HasCopyForConst<typename Called<Op, Arguments...>::type>);
  return text;
}

// "source bytes|destination bytes".
template <class... Arguments>
constexpr Text Sizes() {
  using Op = typename Called<Arguments...>::type;
  Text text;
  if constexpr (HasRegisters<Op>) {
    text.PutNumber(sizeof(typename Op::SRegisters));
    text.Put('|');
    text.PutNumber(sizeof(typename Op::DRegisters));
  }
  return text;
}

template <class Op, class S, class D, size_t... I, size_t... J>
__device__ __forceinline__ void Spread(S* source, D* destination, std::index_sequence<I...>,
                                       std::index_sequence<J...>) {
  if constexpr (requires { Op::copy(source[I]..., destination[J]...); }) {
    if constexpr (GoesThroughCallCopy<Op>) {
      cute::detail::CallCOPY<Op>{}(source[I]..., destination[J]...);
    } else {
      Op::copy(source[I]..., destination[J]...);
    }
  } else if constexpr (requires { Op::copy(source[I]..., destination[J]..., true); }) {
    Op::copy(source[I]..., destination[J]..., true);  // A predicate, as the _ZFILL ops take.
  } else {
    asm volatile("// atomcheck cannot call this");
  }
}

template <class... Arguments>
__device__ __forceinline__ void Call(void* source, void* destination) {
  using Op = typename Called<Arguments...>::type;
  if constexpr (HasRegisters<Op>) {
    using S = typename Op::SRegisters;
    using D = typename Op::DRegisters;
    Spread<Op>(static_cast<std::remove_extent_t<S>*>(source),
               static_cast<std::remove_extent_t<D>*>(destination),
               std::make_index_sequence<std::extent_v<S>>(),
               std::make_index_sequence<std::extent_v<D>>());
  } else {
    asm volatile("// atomcheck cannot call this");
  }
}

}  // namespace atomcheck_probe
