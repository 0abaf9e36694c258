config_setting(
    name = "sanitized",
    define_values = {"sanitized": "true"},
)

filegroup(
    name = "data",
    srcs = glob(["data/**"]),
    visibility = [
        "//gpu_validation/tests:__pkg__",
        "//tests:__subpackages__",
    ],
)

# Under the sanitizers, which run several times slower, the large sets are sampled.
SAMPLING = select({
    ":sanitized": {
        "ATOMCHECK_PROGRAMS": "40",
        "ATOMCHECK_STRIDE": "12",
    },
    "//conditions:default": {},
})

[cc_test(
    name = source.removesuffix(".cc"),
    size = "medium",
    srcs = [source],
    # Tests are long and run once, so compiling them quickly matters more than their speed.
    copts = ["-O0"],
    data = [
        ":data",
        "//:examples",
        "//:manual",
        "//gpu_validation:recordings",
        "@conda//:bin/z3",
    ],
    env = SAMPLING | {"Z3": "$(rootpath @conda//:bin/z3)"},
    deps = [
        "//tests/support",
        "@conda//:gtest_main",
        "@conda//:rapidcheck",
    ],
) for source in glob(["*_test.cc"])]
