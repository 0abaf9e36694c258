load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "lower_test",
    tags = ["no-sanitizers"],
)
