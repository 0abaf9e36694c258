cc_library(
    name = "sim",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = ["@conda//:hwy"],
    # Highway compiles this once for each kind of processor, by including it.
    textual_hdrs = ["packet_kernel.cc"],
    visibility = [
        "//src/check:__pkg__",
        "//src/picture:__pkg__",
        "//src/report:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//src/base",
        "//src/expr",
        "//src/ir",
    ],
)
