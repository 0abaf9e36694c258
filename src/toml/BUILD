load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "toml",
    implementation_deps = ["@conda//:toml"],
    deps = [
        "//src/base",
        "//src/expr",
        "//src/layout",
        "//src/notation",
    ],
)
