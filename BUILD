alias(
    name = "atomcheck",
    actual = "//src/cli:atomcheck",
)

filegroup(
    name = "examples",
    srcs = glob(["examples/**/*.toml"]),
    visibility = ["//:__subpackages__"],
)

filegroup(
    name = "manual",
    srcs = ["README.md"] + glob(["docs/*.md"]),
    visibility = ["//tests:__subpackages__"],
)
