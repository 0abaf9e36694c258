cc_library(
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
        "//src/check",
        "//src/cli",
        "//src/import",
        "//src/lower",
        "//src/picture",
        "@conda//:gtest",
        "@conda//:json",
    ],
)
