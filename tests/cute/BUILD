cc_test(
    name = "cute_test",
    srcs = [
        "algebra_test.cc",
        "fragments_test.cc",
        "from_cute.h",
        "matrix_test.cc",
        "partition_test.cc",
    ],
    copts = ["-O0"],
    # CuTe's templates are slow to compile, and a sanitizer would be testing them, not atomcheck.
    tags = ["no-sanitizers"],
    deps = [
        "//tests/support",
        "@conda//:cutlass",
        "@conda//:gtest_main",
    ],
)
