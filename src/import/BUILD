genrule(
    name = "embed",
    srcs = ["probe.cuh"],
    outs = ["embedded.cc"],
    cmd = "$(location //tools:embed.sh) src/import/operations.h ProbeSource $(SRCS) >$@",
    tools = ["//tools:embed.sh"],
)

cc_library(
    name = "import",
    srcs = glob(["*.cc"]) + ["embedded.cc"],
    hdrs = glob(["*.h"]),
    implementation_deps = ["@conda//:prefix"],
    visibility = [
        "//src/check:__pkg__",
        "//src/cli:__pkg__",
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
