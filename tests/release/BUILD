load("//:defs.bzl", "atomcheck_test")
load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "release_test",
    tags = ["no-sanitizers"],
    deps = ["//:library"],
)

# Every argument that the released rule took, in its place.
# buildifier: disable=positional-args
atomcheck_test(
    "by_position_test",
    ["//tests:data/release/examples/gemm.toml"],
    "sm_90",
    False,
    ["--no-fixes"],
    "small",
    tags = ["no-sanitizers"],
)

atomcheck_test(
    name = "by_name_test",
    size = "small",
    srcs = ["//tests:data/release/examples/gemm.toml"],
    arch = "sm_90",
    data = ["//tests:data"],
    deny_warnings = False,
    flags = ["--no-fixes"],
    tags = ["no-sanitizers"],
)
