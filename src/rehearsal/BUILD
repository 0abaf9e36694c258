load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "rehearsal",
    deps = [
        "//src/base",
        "//src/formula",
        "//src/ir",
        "//src/kernel",
        "//src/outline",
        "//src/visits",
    ],
)
