load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "cli_test",
)
