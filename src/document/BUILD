load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "document",
    deps = [
        "//src/catalogue",
        "//src/expr",
        "//src/ir",
        "//src/layout",
        "//src/notation",
        "//src/toml",
    ],
)
