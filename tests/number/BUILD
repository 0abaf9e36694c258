load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "number_test",
)
