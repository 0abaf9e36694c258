cc_binary(
    name = "commands",
    testonly = True,
    srcs = ["commands.cc"],
    copts = ["-O0"],
    data = [
        "print_atom.cu",
        "//:examples",
        "//src/cli:atomcheck",
        "//tests:data",
    ],
    tags = ["no-sanitizers"],
    deps = [
        "//tests/support",
        "@conda//:benchmark",
        "@conda//:prefix",
    ],
)

cc_binary(
    name = "simulator",
    testonly = True,
    srcs = [
        "cute_copies.cc",
        "cute_copies.h",
        "simulator.cc",
    ],
    tags = ["no-sanitizers"],
    deps = [
        "//tests/support",
        "@conda//:benchmark",
        "@conda//:cutlass",
    ],
)
