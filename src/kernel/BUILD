load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "kernel",
    deps = [
        "//sim",
        "//src/base",
        "//src/catalogue",
        "//src/expr",
        "//src/ir",
        "//src/number",
        "//src/origin",
        "//src/ptx",
        "//src/scalar",
        "//src/semantics",
        "//src/sync",
    ],
)
