load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "layout",
    deps = [
        "//src/base",
        "//src/expr",
    ],
)
