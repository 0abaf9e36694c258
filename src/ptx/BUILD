load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "ptx",
    deps = ["//src/base"],
)
