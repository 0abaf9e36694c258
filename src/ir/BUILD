cc_library(
    name = "ir",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//src/base",
        "//src/expr",
        "//src/layout",
    ],
)
