// The least that one must compile to see an atom without atomcheck.
#include <cute/tensor.hpp>

int main() { cute::print(cute::Copy_Atom<cute::SM75_U32x4_LDSM_N, cute::half_t>{}); }
