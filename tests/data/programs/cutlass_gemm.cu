// D = A B^T by CUTLASS's own kernels, chosen with the macros below. Arguments: m n k.
#include <cutlass/gemm/device/gemm.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <cutlass/util/packed_stride.hpp>

#include "common.h"

#ifndef SM
#define SM 90
#endif
#ifndef ELEMENT
#define ELEMENT half_t
#endif
#ifndef TILE_M
#define TILE_M 128
#endif
#ifndef CLUSTER_M
#define CLUSTER_M 2
#endif
#ifndef MAINLOOP
#define MAINLOOP collective::KernelScheduleAuto
#endif
#ifndef EPILOGUE
#define EPILOGUE collective::EpilogueScheduleAuto
#endif
#ifndef MN_MAJOR
#define MN_MAJOR 0
#endif

using In = cutlass::ELEMENT;
using Out = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
using LayoutA = std::conditional_t<MN_MAJOR, Columns, Rows>;
using LayoutB = std::conditional_t<MN_MAJOR, Rows, Columns>;
using TensorOp = cutlass::arch::OpClassTensorOp;

#if SM == 80
cutlass::Status Run(In* a, In* b, Out* d, int m, int n, int k) {
  using Gemm = cutlass::gemm::device::Gemm<In, LayoutA, In, LayoutB, Out, Rows, float, TensorOp,
                                           cutlass::arch::Sm80>;
  return Gemm{}({{m, n, k}, {a, MN_MAJOR ? m : k}, {b, MN_MAJOR ? n : k}, {d, n}, {d, n}, {1, 0}});
}
#else
using Arch = std::conditional_t<SM == 90, cutlass::arch::Sm90, cutlass::arch::Sm100>;
using Tile = cute::Shape<cute::Int<TILE_M>, cute::_128, cute::Int<128 / sizeof(In)> >;
using Cluster = cute::Shape<cute::Int<CLUSTER_M>, cute::_1, cute::_1>;
using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    Arch, TensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float, float,
    Out, Rows, 8, Out, Rows, 8, cutlass::epilogue::EPILOGUE>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    Arch, TensorOp, In, LayoutA, 16 / sizeof(In), In, LayoutB, 16 / sizeof(In), float, Tile,
    Cluster, cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>,
    cutlass::gemm::MAINLOOP>::CollectiveOp;
using Kernel =
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;

cutlass::Status Run(In* a, In* b, Out* d, int m, int n, int k) {
  using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;
  const auto of_a = cutlass::make_cute_packed_stride(Kernel::StrideA{}, {m, k, 1});
  const auto of_b = cutlass::make_cute_packed_stride(Kernel::StrideB{}, {n, k, 1});
  const auto of_d = cutlass::make_cute_packed_stride(Kernel::StrideD{}, {m, n, 1});
  const Gemm::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                                  {m, n, k, 1},
                                  {a, of_a, b, of_b},
                                  {{1, 0}, d, of_d, d, of_d}};
  return Gemm{}.run(arguments, Upload(std::vector<char>(Gemm::get_workspace_size(arguments) + 1)));
}
#endif

In* UploadOperand(std::vector<In> values, int rows, int k) {
  const std::vector<In> k_major = values;
  for (int i = 0; MN_MAJOR && i < rows * k; ++i) values[i % k * rows + i / k] = k_major[i];
  return Upload(values);
}

int main(int argc, char** argv) {
  const int m = Argument(argc, argv, 1, 400), n = Argument(argc, argv, 2, 272),
            k = Argument(argc, argv, 3, 1040);
  const auto a = SmallIntegers<In>(m * k, 1), b = SmallIntegers<In>(n * k, 2);
  Out* d = Upload(std::vector<Out>(m * n));
  const cutlass::Status status = Run(UploadOperand(a, m, k), UploadOperand(b, n, k), d, m, n, k);
  if (status != cutlass::Status::kSuccess)
    return std::printf("CUTLASS status %d\n", int(status)), 1;
  return Compare(d, Product<Out>(a, b, m, n, k, k));
}
