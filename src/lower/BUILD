cc_library(
    name = "lower",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//src/check:__pkg__",
        "//src/picture:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//src/base",
        "//src/expr",
        "//src/ir",
        "//src/layout",
        "//src/spec",
    ],
)
