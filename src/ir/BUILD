load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "ir",
    deps = [
        "//src/base",
        "//src/expr",
        "//src/layout",
    ],
)
