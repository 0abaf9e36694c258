load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "kernel",
    deps = [
        "//src/ir",
        "//src/origin",
        "//src/ptx",
    ],
)
