load("//tools:rules.bzl", "folder_test")

# These run nvcc.
folder_test(
    name = "runtime_test",
    tags = ["no-sanitizers"],
    deps = ["@conda//:prefix"],
)
