load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "kernel",
    deps = [
        "//sim",
        "//src/catalogue",
        "//src/expr",
        "//src/ir",
        "//src/origin",
        "//src/ptx",
        "//src/scalar",
        "//src/semantics",
        "//src/sync",
    ],
)
