cc_library(
    name = "expr",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    # For sweep.cc, whose loops have no constant length.
    copts = ["-ftree-vectorize"],
    visibility = ["//:__subpackages__"],
    deps = ["//src/base"],
)
