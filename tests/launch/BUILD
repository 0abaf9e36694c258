load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "launch_test",
    deps = [
        "//src/api:library",
        "@conda//:prefix",
    ],
)
