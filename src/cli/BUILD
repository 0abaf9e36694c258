load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "cli",
    implementation_deps = ["@conda//:cli11"],
    deps = [
        "//src/base",
        "//src/catalogue",
        "//src/copies",
        "//src/document",
        "//src/expr",
        "//src/generate",
        "//src/import",
        "//src/import/imported",
        "//src/import/pasted",
        "//src/launch",
        "//src/picture",
        "//src/report",
        "//src/review",
        "//src/runtime",
        "//src/simulate",
        "//src/trial",
        "//src/verify",
    ],
)

cc_binary(
    name = "atomcheck",
    srcs = ["main.cc"],
    visibility = ["//visibility:public"],
    deps = [":cli"],
)
