load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "report",
    implementation_deps = ["@conda//:json"],
    deps = [
        "//sim",
        "//src/expr",
        "//src/ir",
        "//src/runtime",
        "//src/simulate",
        "//src/suggest",
        "//src/verify",
    ],
)
