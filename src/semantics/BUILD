load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "semantics",
    deps = [
        "//src/catalogue",
        "//src/expr",
        "//src/ir",
    ],
)
