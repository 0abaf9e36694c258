load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "fix",
    deps = [
        "//solver",
        "//src/base",
        "//src/catalogue",
        "//src/document",
        "//src/expr",
        "//src/ir",
        "//src/layout",
        "//src/lower",
        "//src/semantics",
        "//src/toml",
        "//src/verify",
    ],
)
