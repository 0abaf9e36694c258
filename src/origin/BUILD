load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "origin",
    deps = [
        "//src/ir",
        "//src/number",
        "//src/scalar",
    ],
)
