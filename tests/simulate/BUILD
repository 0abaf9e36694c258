load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "simulate_test",
)
