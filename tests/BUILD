config_setting(
    name = "sanitized",
    define_values = {"sanitized": "true"},
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "data",
    srcs = glob(["data/**"]),
    visibility = [
        "//gpu_validation/tests:__pkg__",
        "//tests:__subpackages__",
    ],
)
