# No platform has this, so a target that needs it is skipped. @platforms has one too, but loading it
# needs a download.
constraint_setting(name = "skipped")

constraint_value(
    name = "never",
    constraint_setting = ":skipped",
)

DEPS = [
    "//tests/support",
    "@conda//:gtest_main",
]

cc_test(
    name = "replay_test",
    srcs = [
        "fragments_test.cc",
        "operands_test.cc",
        "replay_test.cc",
    ],
    copts = ["-O0"],
    data = ["//gpu_validation:recordings"],
    tags = ["no-sanitizers"],
    deps = DEPS,
)

cc_test(
    name = "assemble_test",
    srcs = ["assemble_test.cc"],
    copts = ["-O0"],
    data = [
        "//:examples",
        "//gpu_validation:recordings",
        "@conda//:bin/clang-22",
        "@conda//:bin/ptxas",
    ],
    env = {
        "CLANG": "$(rootpath @conda//:bin/clang-22)",
        "PTXAS": "$(rootpath @conda//:bin/ptxas)",
    },
    # Nearly all of its time is the assemblers'.
    tags = ["no-sanitizers"],
    deps = DEPS,
)

# Holds the tables of targets and qualifiers to ptxas.
cc_test(
    name = "ptxas_test",
    srcs = [
        "matrix_forms_test.cc",
        "mma_targets_test.cc",
        "ptxas.h",
        "qualifiers_test.cc",
        "scalar_forms_test.cc",
        "targets_test.cc",
    ],
    copts = ["-O0"],
    data = [
        "@conda//:bin/clang-22",
        "@conda//:bin/ptxas",
    ],
    env = {
        "CLANG": "$(rootpath @conda//:bin/clang-22)",
        "PTXAS": "$(rootpath @conda//:bin/ptxas)",
    },
    tags = ["no-sanitizers"],
    deps = DEPS,
)

cc_test(
    name = "device_test",
    srcs = ["device_test.cc"],
    copts = ["-O0"],
    data = [
        "//:examples",
        "//tests:data",
    ],
    tags = [
        "exclusive",
        "external",
        "local",
    ],
    target_compatible_with = select({
        "//gpu_validation:on_device": [],
        "//conditions:default": [":never"],
    }),
    deps = DEPS,
)

# Runs on a Blackwell GPU, and anywhere else says what it needs.
cc_test(
    name = "blackwell_test",
    srcs = ["blackwell_test.cc"],
    copts = ["-O0"],
    data = ["//:examples"],
    tags = [
        "external",
        "local",
        "no-sanitizers",
    ],
    deps = DEPS,
)
