load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "sizes",
    deps = [
        "//src/expr",
        "//src/formula",
        "//src/kernel",
        "//src/launch",
        "//src/outline",
        "//src/rehearsal",
        "//src/verify",
        "//src/visits",
    ],
)
