// The figures of a placed program's parts.
#pragma once

#include <unordered_map>

#include "src/catalogue/atom.h"
#include "src/ir/program.h"
#include "src/picture/picture.h"
#include "src/verify/report.h"

namespace atomcheck {

// The counterexample to show in one part, if it has one.
struct Witness {
  const Finding* finding = nullptr;

  std::optional<int64_t> operator()(std::string_view name) const;
};

// Numbers data by where it started, and follows it as steps move it.
class Elements {
 public:
  int32_t At(Space space, int64_t bit);
  int32_t Find(Space space, int64_t bit) const;
  void Put(Space space, int64_t bit, int32_t element) { held_[space][bit] = element; }
  // The first of `count` numbers that nothing has yet.
  int32_t Reserve(int64_t count);

 private:
  BySpace<std::unordered_map<int64_t, int32_t>> held_;
  int32_t next_ = 0;
};

// Source and destination side by side, in the block that `block` gives values for.
Figure DrawStep(const Program& program, const Step& step, const Assignment& block,
                const Witness& witness, Elements& elements);
// Nothing unless the step has a bank count.
std::optional<Figure> DrawBanks(const Program& program, const Step& step, const Elements& elements);
// The box over its tensor, and as it lies in shared memory. Nothing if it is too malformed.
std::optional<Figure> DrawBox(const TensorIssue& issue, const Witness& witness,
                              const Elements& elements);

Figure DrawTensor(const Tensor& tensor, const Witness& witness, Elements& elements);
// In values of `element_bits`, or narrower ones if the traits do not keep those whole.
Figure DrawAtom(const std::string& name, const Traits& traits, int64_t element_bits,
                const Witness& witness, Elements& elements);

}  // namespace atomcheck
