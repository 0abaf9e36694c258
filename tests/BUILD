config_setting(
    name = "sanitized",
    define_values = {"sanitized": "true"},
    visibility = ["//tests:__subpackages__"],
)

exports_files(
    ["data/release/examples/gemm.toml"],
    visibility = ["//tests/release:__pkg__"],
)

filegroup(
    name = "data",
    srcs = glob(["data/**"]),
    visibility = [
        "//gpu_validation/tests:__pkg__",
        "//tests:__subpackages__",
    ],
)
