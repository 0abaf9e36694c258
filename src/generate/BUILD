load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "generate",
    deps = [
        "//src/base",
        "//src/catalogue",
        "//src/document",
        "//src/ir",
        "//src/layout",
        "//src/notation",
        "//src/simulate",
        "//src/toml",
    ],
)
