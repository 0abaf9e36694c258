load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "copies",
    deps = [
        "//sim",
        "//src/catalogue",
        "//src/document",
        "//src/expr",
        "//src/ir",
        "//src/kernel",
        "//src/launch",
        "//src/layout",
        "//src/origin",
        "//src/ptx",
        "//src/semantics",
        "//src/verify",
    ],
)
