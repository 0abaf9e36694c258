load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "fix",
    deps = [
        "//src/catalogue",
        "//src/document",
        "//src/expr",
        "//src/ir",
        "//src/layout",
        "//src/lower",
        "//src/semantics",
        "//src/verify",
    ],
)
