RECORDINGS = glob(["recordings/*.jsonl"])

config_setting(
    name = "on_device",
    define_values = {"gpu": "true"},
    visibility = ["//gpu_validation/tests:__pkg__"],
)

filegroup(
    name = "recordings",
    srcs = RECORDINGS,
    visibility = [
        "//gpu_validation/tests:__pkg__",
        "//tests:__subpackages__",
    ],
)

genrule(
    name = "embed",
    srcs = ["recordings/catalogue.jsonl"],
    outs = ["embedded.cc"],
    cmd = "$(location //tools:embed.sh) gpu_validation/recording.h CatalogueRecordings $(SRCS) >$@",
    tools = ["//tools:embed.sh"],
)

# It depends on neither the simulator nor the lowering, so it cannot learn what is predicted.
cc_library(
    name = "gpu_validation",
    srcs = glob(["*.cc"]) + ["embedded.cc"],
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "@conda//:cuda",
        "@conda//:json",
    ],
    linkopts = ["-ldl"],
    visibility = [
        "//gpu_validation/tests:__pkg__",
        "//src/check:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//src/base",
        "//src/expr",
        "//src/ir",
    ],
)
