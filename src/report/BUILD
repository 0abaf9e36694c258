cc_library(
    name = "report",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = ["@conda//:json"],
    visibility = [
        "//src/api:__pkg__",
        "//src/cli:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//sim",
        "//src/base",
        "//src/check",
        "//src/expr",
        "//src/ir",
    ],
)
