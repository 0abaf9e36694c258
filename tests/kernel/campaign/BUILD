load("//tools:rules.bzl", "folder_test", "unit_library")

unit_library(
    name = "drawn",
    testonly = True,
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//src/base",
        "//src/catalogue",
        "//src/ir",
        "//src/kernel",
    ],
)

folder_test(
    name = "campaign_test",
    srcs = ["campaign_test.cc"],
    deps = [":drawn"],
)

cc_test(
    name = "assemble_test",
    srcs = ["assemble_test.cc"],
    copts = ["-O0"],
    data = [
        "//tests:data",
        "@conda//:bin/ptxas",
    ],
    env = {"PTXAS": "$(rootpath @conda//:bin/ptxas)"},
    # Nearly all of its time is the assembler's.
    tags = ["no-sanitizers"],
    deps = [
        ":drawn",
        "//tests/support",
        "@conda//:gtest_main",
    ],
)
