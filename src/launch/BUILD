load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "launch",
    deps = [
        "//sim",
        "//src/base",
        "//src/catalogue",
        "//src/document",
        "//src/expr",
        "//src/import/header",
        "//src/import/imported",
        "//src/ir",
        "//src/kernel",
        "//src/lower",
        "//src/number",
        "//src/ptx",
        "//src/simulate",
        "//src/verify",
    ],
)
