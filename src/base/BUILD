load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "base",
    implementation_deps = [
        "@conda//:boost",
        "@conda//:reproc",
    ],
    deps = [],
)
