load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "formula_test",
)
