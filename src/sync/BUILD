load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "sync",
    deps = [
        "//src/ir",
    ],
)
