load("//tools:rules.bzl", "embedded_files", "folder_library")

embedded_files(
    name = "embedded",
    srcs = [
        "kernel.js",
        "page.html",
    ],
    function = "PageTemplate",
    header = "src/picture/render.h",
)

folder_library(
    name = "picture",
    extra_srcs = ["embedded.cc"],
    implementation_deps = ["@conda//:json"],
    deps = [
        "//sim",
        "//src/base",
        "//src/catalogue",
        "//src/copies",
        "//src/document",
        "//src/expr",
        "//src/import/imported",
        "//src/ir",
        "//src/layout",
        "//src/lower",
        "//src/review",
        "//src/semantics",
        "//src/simulate",
        "//src/verify",
    ],
)
