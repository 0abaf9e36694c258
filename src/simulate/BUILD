load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "simulate",
    deps = [
        "//sim",
        "//src/base",
        "//src/document",
        "//src/expr",
        "//src/ir",
        "//src/layout",
        "//src/lower",
        "//src/verify",
    ],
)
