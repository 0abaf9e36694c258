load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "suggest",
    deps = [
        "//src/catalogue",
        "//src/document",
        "//src/fix",
        "//src/lower",
        "//src/verify",
    ],
)
