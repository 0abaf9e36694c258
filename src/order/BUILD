load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "order",
    deps = [
        "//src/expr",
        "//src/ir",
    ],
)
