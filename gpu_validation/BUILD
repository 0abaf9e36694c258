load("//tools:rules.bzl", "embedded_files", "folder_library")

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

embedded_files(
    name = "embedded",
    srcs = ["recordings/catalogue.jsonl"],
    function = "CatalogueRecordings",
    header = "gpu_validation/recording.h",
)

# It depends on neither the simulator nor the lowering, so it cannot learn what is predicted.
folder_library(
    name = "gpu_validation",
    extra_srcs = ["embedded.cc"],
    implementation_deps = [
        "@conda//:cuda",
        "@conda//:json",
    ],
    linkopts = ["-ldl"],
    deps = [
        "//src/base",
        "//src/expr",
        "//src/ir",
    ],
)
