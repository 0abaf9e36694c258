load(":defs.bzl", "atomcheck_test")

alias(
    name = "atomcheck",
    actual = "//src/cli:atomcheck",
    visibility = ["//visibility:public"],
)

alias(
    name = "library",
    actual = "//src/api:library",
    visibility = ["//visibility:public"],
)

atomcheck_test(
    name = "examples_test",
    srcs = [
        "examples/gemm.toml",
        "examples/lds_transpose.toml",
        "examples/tmem_epilogue.toml",
        "examples/wrappers.toml",
    ],
)

filegroup(
    name = "examples",
    srcs = glob(["examples/**"]),
    visibility = ["//:__subpackages__"],
)

filegroup(
    name = "manual",
    srcs = ["README.md"] + glob(["docs/*"]),
    visibility = ["//tests:__subpackages__"],
)
