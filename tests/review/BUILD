load("//tools:rules.bzl", "folder_test")

# A few of the inputs are headers, which need nvcc.
folder_test(
    name = "review_test",
    tags = ["no-sanitizers"],
    deps = ["@conda//:prefix"],
)
