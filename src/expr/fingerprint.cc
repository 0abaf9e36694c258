#include "src/expr/fingerprint.h"

#include "src/expr/node_table.h"

namespace atomcheck {
namespace {

class Writer {
 public:
  std::string text;

  // Nodes are numbered as they are met, and one that is met again is written as its number.
  void Write(const Expr& expr) {
    if (const int* number = expr.constant() ? nullptr : numbers_.Find(expr.id()))
      return Number(-*number);
    Number(static_cast<int>(expr.op()));
    if (expr.constant()) return Number(expr.bounds().low);
    numbers_.Set(expr.id(), ++count_);
    if (expr.op() == Op::kVariable) {
      for (const Int number : {expr.bounds().low, expr.bounds().high, expr.variable().step})
        Number(number);
    } else if (expr.op() == Op::kLookup) {
      Number(expr.table().size());
      for (const int64_t entry : expr.table()) Number(entry);
    }
    for (const Expr& operand : expr.operands()) Write(operand);
  }

 private:
  // Signed LEB128.
  void Number(Int value) {
    for (; value < -64 || value > 63; value >>= 7) text += static_cast<char>(value | 0x80);
    text += static_cast<char>(value & 0x7F);
  }

  NodeTable<int> numbers_;
  int count_ = 0;
};

}  // namespace

std::string Fingerprint(const Expr& expr) {
  Writer writer;
  writer.Write(expr);
  return std::move(writer.text);
}

}  // namespace atomcheck
