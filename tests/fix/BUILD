load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "fix_test",
)
