load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "visits",
    deps = [
        "//src/base",
        "//src/formula",
        "//src/ir",
        "//src/outline",
        "//src/semantics",
    ],
)
