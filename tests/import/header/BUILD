load("//tools:rules.bzl", "folder_test")

# These run nvcc.
folder_test(
    name = "header_test",
    srcs = ["header_test.cc"],
    tags = ["no-sanitizers"],
    deps = ["@conda//:prefix"],
)

folder_test(
    name = "audit_test",
    srcs = ["audit_test.cc"],
    tags = ["no-sanitizers"],
    deps = ["@conda//:prefix"],
)
