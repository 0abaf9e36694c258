cc_library(
    name = "spec",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//specs",
        "@conda//:toml",
    ],
    visibility = [
        "//src/check:__pkg__",
        "//src/cli:__pkg__",
        "//src/import:__pkg__",
        "//src/lower:__pkg__",
        "//src/picture:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//src/base",
        "//src/expr",
        "//src/ir",
        "//src/layout",
    ],
)
