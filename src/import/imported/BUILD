load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "imported",
    deps = [
        "//src/base",
        "//src/document",
        "//src/expr",
        "//src/ir",
        "//src/notation",
    ],
)
