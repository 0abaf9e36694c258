load("//tools:rules.bzl", "embedded_files", "folder_library")

embedded_files(
    name = "embedded",
    srcs = glob(["**/*.toml"]),
    function = "EmbeddedSpecs",
    header = "specs/embedded.h",
)

folder_library(
    name = "specs",
    extra_srcs = ["embedded.cc"],
    deps = ["//src/base"],
)
