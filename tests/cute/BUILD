cc_test(
    name = "cute_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    copts = ["-O0"],
    # CuTe's templates are slow to compile, and a sanitizer would be testing them, not atomcheck.
    tags = ["no-sanitizers"],
    deps = [
        "//tests/support",
        "@conda//:cutlass",
        "@conda//:gtest_main",
    ],
)
