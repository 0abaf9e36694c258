load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "scalar",
    deps = [
        "//src/base",
        "//src/formula",
        "//src/number",
        "//src/ptx",
    ],
)
