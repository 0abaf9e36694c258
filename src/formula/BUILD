load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "formula",
    deps = [
        "//src/base",
        "//src/expr",
    ],
)
