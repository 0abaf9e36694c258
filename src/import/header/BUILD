load("//tools:rules.bzl", "embedded_files", "folder_library")

embedded_files(
    name = "embedded",
    srcs = ["probe.cuh"],
    function = "ProbeSource",
    header = "src/import/header/operations.h",
)

folder_library(
    name = "header",
    extra_srcs = ["embedded.cc"],
    implementation_deps = ["@conda//:prefix"],
    deps = [
        "//src/base",
        "//src/catalogue",
        "//src/import/imported",
        "//src/layout",
        "//src/ptx",
        "//src/scalar",
    ],
)
