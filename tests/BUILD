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
        "ATOMCHECK_CASES": "30",
        "ATOMCHECK_SANITIZED": "1",
        "ATOMCHECK_STRIDE": "12",
    },
    "//conditions:default": {},
})

TESTS = [source.removesuffix(".cc") for source in glob(["*_test.cc"])]

# As libraries, so that the mutants can run them too.
[cc_library(
    name = name + "_cases",
    testonly = True,
    srcs = [name + ".cc"],
    # Tests are long and run once, so compiling them quickly matters more than their speed.
    copts = [] if name == "soundness_test" else ["-O0"],
    data = [
        ":data",
        "//:examples",
        "//:manual",
        "//gpu_validation:recordings",
        "//src/cli:atomcheck",
        "@conda//:bin/z3",
    ],
    deps = [
        "//tests/support",
        "@conda//:rapidcheck",
    ],
    alwayslink = True,
) for name in TESTS]

[cc_test(
    name = name,
    size = "medium",
    data = ["@conda//:bin/z3"],
    env = SAMPLING | {"Z3": "$(rootpath @conda//:bin/z3)"},
    deps = [
        name + "_cases",
        "@conda//:gtest_main",
    ],
) for name in TESTS]

cc_library(
    name = "all_cases",
    testonly = True,
    visibility = ["//tests/mutation:__pkg__"],
    deps = [name + "_cases" for name in TESTS],
)
