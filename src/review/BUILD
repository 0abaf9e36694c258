load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "review",
    deps = [
        "//src/base",
        "//src/catalogue",
        "//src/copies",
        "//src/document",
        "//src/fix",
        "//src/import",
        "//src/launch",
        "//src/lower",
        "//src/mend",
        "//src/sizes",
        "//src/verify",
    ],
)
