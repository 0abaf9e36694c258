load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "mend",
    deps = [
        "//src/base",
        "//src/kernel",
        "//src/launch",
        "//src/ptx",
        "//src/verify",
    ],
)
