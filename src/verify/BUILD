load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "verify",
    deps = [
        "//sim",
        "//solver",
        "//src/base",
        "//src/catalogue",
        "//src/document",
        "//src/expr",
        "//src/ir",
        "//src/lower",
    ],
)
