load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "number",
    implementation_deps = ["@conda//:hwy"],
    # Highway compiles this once for each kind of processor, by including it.
    textual_hdrs = ["fused_rows.cc"],
    deps = [
        "//src/base",
        "//src/ir",
    ],
)
