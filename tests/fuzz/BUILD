load("//tools:rules.bzl", "folder_test")

cc_library(
    name = "parsers",
    testonly = True,
    srcs = ["parsers.cc"],
    hdrs = ["parsers.h"],
    data = [
        "//:examples",
        "//gpu_validation:recordings",
        "//tests:data",
    ],
    deps = [
        "//gpu_validation",
        "//src/import",
        "//src/lower",
        "//src/ptx",
    ],
)

# It needs --config=fuzz.
cc_binary(
    name = "fuzzer",
    testonly = True,
    srcs = ["fuzzer.cc"],
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":parsers"],
)

cc_test(
    name = "parsers_test",
    srcs = ["parsers_test.cc"],
    copts = ["-O0"],
    deps = [
        ":parsers",
        "@conda//:gtest_main",
    ],
)

folder_test(
    name = "damaged_kernels_test",
    srcs = ["damaged_kernels_test.cc"],
)
