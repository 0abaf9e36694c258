// Compiled by nvcc after a user's header. It leaves each atom's layouts in the PTX as text, and
// gives each copy() a function of one form.
#include <cute/atom/copy_traits.hpp>
#include <cute/layout.hpp>
#include <type_traits>
#include <utility>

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

template <class Op>
concept HasRegisters =
    std::is_array_v<typename Op::SRegisters> && std::is_array_v<typename Op::DRegisters>;

// "source bytes|destination bytes".
template <class Op, class...>
constexpr Text Sizes() {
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
    Op::copy(source[I]..., destination[J]...);
  } else if constexpr (requires { Op::copy(source[I]..., destination[J]..., true); }) {
    Op::copy(source[I]..., destination[J]..., true);  // A predicate, as the _ZFILL ops take.
  } else {
    asm volatile("// atomcheck cannot call this");
  }
}

template <class Op, class...>
__device__ __forceinline__ void Call(void* source, void* destination) {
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
