genrule(
    name = "embed",
    srcs = ["page.html"],
    outs = ["embedded.cc"],
    cmd = "$(location //tools:embed.sh) src/picture/render.h PageTemplate $(SRCS) >$@",
    tools = ["//tools:embed.sh"],
)

cc_library(
    name = "picture",
    srcs = glob(["*.cc"]) + ["embedded.cc"],
    hdrs = glob(["*.h"]),
    implementation_deps = ["@conda//:json"],
    visibility = [
        "//src/cli:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//sim",
        "//src/base",
        "//src/check",
        "//src/expr",
        "//src/import",
        "//src/ir",
        "//src/layout",
        "//src/lower",
        "//src/spec",
    ],
)
