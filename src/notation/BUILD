load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "notation",
    deps = [
        "//src/base",
        "//src/expr",
        "//src/ir",
        "//src/layout",
    ],
)
