// Gathers three sequences of 48 old and 5 new rows of 32 floats, from pages of 16 rows that a table
// names. BUG=1: the table has columns for the old rows only. For the new ones each sequence takes
// the first page of the next, and the last sequence reads past the table's end.
#include "common.h"

extern "C" __global__ void __launch_bounds__(128)
    gather(const float4* pool, const int* table, float4* out, int columns, int rows) {
  const int sequence = blockIdx.x, chunk = threadIdx.x % 8;
  for (int row = threadIdx.x / 8; row < rows; row += 16) {
    const int page = table[sequence * columns + row / 16];
    out[(sequence * rows + row) * 8 + chunk] = pool[(page * 16 + row % 16) * 8 + chunk];
  }
}

int main() {
  const int sequences = 3, old_rows = 48, rows = old_rows + 5, pages = 13;
  const int columns = ((BUG == 1 ? old_rows : rows) + 15) / 16;
  const auto page = [&](int sequence, int column) { return (sequence * 4 + column) * 5 % pages; };
  const auto pool = SmallIntegers<float>(pages * 16 * 32, 4, 2001);
  std::vector<int> table(sequences * columns);
  for (int i = 0; i < sequences * columns; ++i) table[i] = page(i / columns, i % columns);
  std::vector<float> want(sequences * rows * 32);
  for (int i = 0; i < sequences * rows * 32; ++i) {
    const int row = i / 32 % rows;
    want[i] = pool[(page(i / 32 / rows, row / 16) * 16 + row % 16) * 32 + i % 32];
  }
  float* out = Upload(std::vector<float>(want.size()));
  gather<<<sequences, 128>>>(reinterpret_cast<float4*>(Upload(pool)), Upload(table),
                             reinterpret_cast<float4*>(out), columns, rows);
  return Compare(out, want);
}
