load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "lower",
    deps = [
        "//src/catalogue",
        "//src/contents",
        "//src/document",
        "//src/expr",
        "//src/ir",
        "//src/layout",
        "//src/semantics",
    ],
)
