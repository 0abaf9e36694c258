load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "contents_test",
)
