cc_library(
    name = "check",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//gpu_validation/tests:__pkg__",
        "//src/cli:__pkg__",
        "//src/picture:__pkg__",
        "//src/report:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//gpu_validation",
        "//sim",
        "//solver",
        "//src/base",
        "//src/expr",
        "//src/import",
        "//src/ir",
        "//src/layout",
        "//src/lower",
        "//src/spec",
    ],
)
