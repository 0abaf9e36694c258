load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "catalogue",
    deps = [
        "//specs",
        "//src/base",
        "//src/expr",
        "//src/ir",
        "//src/layout",
        "//src/toml",
    ],
)
