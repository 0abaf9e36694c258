load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "import",
    deps = [
        "//src/base",
        "//src/document",
        "//src/import/header",
        "//src/import/imported",
        "//src/import/pasted",
    ],
)
