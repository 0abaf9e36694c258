load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "pasted",
    deps = [
        "//src/base",
        "//src/catalogue",
        "//src/document",
        "//src/expr",
        "//src/import/imported",
        "//src/ir",
        "//src/layout",
        "//src/notation",
    ],
)
