load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "number",
    deps = ["//src/ir"],
)
