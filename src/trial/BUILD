load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "trial",
    deps = [
        "//gpu_validation",
        "//sim",
        "//src/base",
        "//src/catalogue",
        "//src/document",
        "//src/generate",
        "//src/import/header",
        "//src/notation",
        "//src/ptx",
        "//src/scalar",
        "//src/simulate",
        "//src/toml",
        "//src/verify",
    ],
)
