load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "expr",
    # For sweep.cc, whose loops have no constant length.
    copts = ["-ftree-vectorize"],
    deps = ["//src/base"],
)
