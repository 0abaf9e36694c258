load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "launch_test",
    tags = ["no-sanitizers"],
    deps = [
        "//src/api:library",
        "@conda//:prefix",
    ],
)
