load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "contents",
    deps = [
        "//src/expr",
        "//src/ir",
        "//src/layout",
        "//src/order",
    ],
)
