cc_test(
    name = "cute_test",
    srcs = [
        "algebra_test.cc",
        "from_cute.h",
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

# These run nvcc.
[cc_test(
    name = name,
    srcs = [name + ".cc"],
    copts = ["-O0"],
    data = [
        "//:examples",
        "//:manual",
        "//tests:data",
    ],
    tags = tags,
    deps = [
        "//tests/support",
        "@conda//:gtest_main",
        "@conda//:prefix",
    ],
) for name, tags in [
    (
        "audit_test",
        ["no-sanitizers"],
    ),
    ("header_test", []),
]]
