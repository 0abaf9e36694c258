load("//tools:rules.bzl", "unit_library")

unit_library(
    name = "support",
    testonly = True,
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//gpu_validation/tests:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//sim",
        "//src/cli",
        "//src/generate",
        "//src/import",
        "//src/lower",
        "//src/picture",
        "//src/review",
        "//src/simulate",
        "//src/trial",
        "//src/verify",
        "@conda//:gtest",
        "@conda//:json",
    ],
)
