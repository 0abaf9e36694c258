// The only user of Boost, which is slow to compile.
#include "src/base/hash.h"

#include <boost/hash2/blake2.hpp>
#include <boost/hash2/fnv1a.hpp>

#include "src/base/text.h"

namespace atomcheck {

struct Hash::State : boost::hash2::fnv1a_64 {};

Hash::Hash() : state_(std::make_unique<State>()) {}
Hash::~Hash() = default;

void Hash::Add(std::string_view bytes) { state_->update(bytes.data(), bytes.size()); }

// Taking the result advances the state, so a copy gives it.
std::string Hash::Text() const { return Hex(State(*state_).result(), 16); }

std::string Digest(std::string_view bytes) {
  constexpr size_t kDigits = 64;
  boost::hash2::blake2b_512 hash;
  hash.update(bytes.data(), bytes.size());
  return to_string(hash.result()).substr(0, kDigits);
}

}  // namespace atomcheck
