load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "review",
    deps = [
        "//src/catalogue",
        "//src/document",
        "//src/fix",
        "//src/import",
        "//src/lower",
        "//src/verify",
    ],
)
