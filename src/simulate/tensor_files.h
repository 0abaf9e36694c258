// Tensors as files: .npy or raw bytes, row-major by logical coordinate. A register tensor is
// threads by values. Elements narrower than a byte are packed in a raw file and take a byte each in
// a .npy.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/base/files.h"
#include "src/ir/images.h"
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

// These take the image of the tensor's space, and hold only a few MiB of the file at a time.
// Loading copies bits and converts nothing. It gives a doubt for each way in which the file's
// values are then not the tensor's.
std::vector<std::string> LoadTensor(const Program& program, const Tensor& tensor, Reader& file,
                                    Bytes& image);
void SaveTensor(const Program& program, const Tensor& tensor, const Bytes& image, bool as_npy,
                const ByteSink& write);

// Each element's bits become its index, as an unsigned integer.
void FillWithIndexes(const Program& program, const Tensor& tensor, Bytes& image);

// Fills the start of the image, which grows if it must, from raw bytes or a .npy. Gives their
// number.
int64_t LoadImage(Reader& file, Bytes& image);

}  // namespace atomcheck
