load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "layout_test",
    deps = ["@conda//:rapidcheck"],
)
