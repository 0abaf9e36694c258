load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "catalogue",
    # The mutants wrap ParseSpecs, which the linker does only for calls from another unit.
    apart = ["tables.cc"],
    deps = [
        "//specs",
        "//src/base",
        "//src/expr",
        "//src/ir",
        "//src/layout",
        "//src/toml",
    ],
)
