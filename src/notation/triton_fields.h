// One of Triton's layouts as it is written: an MLIR attribute, or one of Gluon's Python objects.
#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "src/notation/linear_layout.h"

namespace atomcheck {

// Names are compared without case and underscores, so `warpsPerCTA` is `warps_per_cta`. Where the
// two languages have different words, either will do.
class TritonFields {
 public:
  using Names = std::initializer_list<std::string_view>;

  // Nothing for text of another kind.
  static std::optional<TritonFields> Of(std::string_view text, int depth = 0);

  // "nvidiamma" for #ttg.nvidia_mma, and "blocked" for BlockedLayout.
  const std::string& family() const { return family_; }

  bool Has(Names names) const { return Find(names) != nullptr; }
  bool Flag(Names names) const;
  int64_t Number(Names names) const;
  int64_t PowerOfTwo(Names names) const;
  std::vector<int64_t> Numbers(Names names) const;
  std::vector<int64_t> PowersOfTwo(Names names, size_t length) const;
  std::vector<int64_t> Order(Names names = {"order"}) const;
  Bases BasesOf(Names names) const;  // None if it is absent.
  std::vector<Padding> Paddings() const;
  TritonFields Parent() const;

  // Of a field that says nothing of where elements lie.
  void Ignore(Names names) const { Find(names); }
  // Throws if one was never asked for, since it may change the layout.
  void CheckAllRead() const;

 private:
  const std::string_view* Find(Names names) const;
  std::string_view Get(Names names) const;

  std::string family_;
  std::map<std::string, std::string_view> values_;
  std::string_view padding_;
  int depth_ = 0;
  mutable std::set<std::string> asked_;
};

// "[1, 2]" or "(1, 2)".
std::vector<int64_t> ReadNumberList(std::string_view list);

}  // namespace atomcheck
