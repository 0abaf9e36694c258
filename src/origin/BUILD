load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "origin",
    deps = [
        "//src/base",
        "//src/ir",
        "//src/number",
        "//src/ptx",
        "//src/scalar",
    ],
)
