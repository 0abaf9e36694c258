load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "solver",
    implementation_deps = ["@conda//:z3"],
    deps = [
        "//src/base",
        "//src/expr",
    ],
)
