load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "sim",
    implementation_deps = ["@conda//:hwy"],
    # Highway compiles this once for each kind of processor, by including it.
    textual_hdrs = ["packet_kernel.cc"],
    deps = [
        "//src/expr",
        "//src/ir",
    ],
)
