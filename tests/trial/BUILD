load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "trial_test",
)
