// Tensors as files: .npy or raw bytes, row-major by logical coordinate. A register tensor is
// threads by values. Elements narrower than a byte are packed in a raw file and take a byte each in
// a .npy.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/ir/program.h"

namespace atomcheck {

// A tensor's elements in the order of its file.
struct ElementWalk {
  std::vector<Expr> variables;
  std::vector<int64_t> extents;
  std::vector<Expr> coordinate;
  Expr address_bits;
  // The element's number, row-major by coordinate.
  Expr index;
};
ElementWalk WalkElements(const Program& program, const Tensor& tensor);

// These take the image of the tensor's space.
void LoadTensor(const Program& program, const Tensor& tensor, std::string_view contents,
                std::string& image);
std::string SaveTensor(const Program& program, const Tensor& tensor, const std::string& image,
                       bool as_npy);
// Each element's bits become its index, as an unsigned integer.
void FillWithIndexes(const Program& program, const Tensor& tensor, std::string& image);

}  // namespace atomcheck
