load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "scalar_test",
    deps = ["@conda//:cuda"],
)
