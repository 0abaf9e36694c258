load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "outline",
    deps = [
        "//src/base",
        "//src/formula",
        "//src/kernel",
    ],
)
