cc_binary(
    name = "benchmarks",
    testonly = True,
    srcs = ["benchmarks.cc"],
    data = ["//:examples"],
    tags = ["no-sanitizers"],
    deps = [
        "//src/check",
        "@conda//:benchmark",
    ],
)
