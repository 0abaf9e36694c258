SPECS = glob(["**/*.toml"])

genrule(
    name = "embed",
    srcs = SPECS,
    outs = ["embedded.cc"],
    cmd = "$(location //tools:embed.sh) specs/embedded.h EmbeddedSpecs $(SRCS) >$@",
    tools = ["//tools:embed.sh"],
)

cc_library(
    name = "specs",
    srcs = ["embedded.cc"],
    hdrs = ["embedded.h"],
    visibility = [
        "//src/spec:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//src/base"],
)
