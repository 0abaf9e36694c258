load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "trial",
    deps = [
        "//gpu_validation",
        "//sim",
        "//src/base",
        "//src/catalogue",
        "//src/document",
        "//src/expr",
        "//src/generate",
        "//src/import/header",
        "//src/launch",
        "//src/notation",
        "//src/number",
        "//src/origin",
        "//src/ptx",
        "//src/scalar",
        "//src/simulate",
        "//src/toml",
        "//src/verify",
    ],
)
