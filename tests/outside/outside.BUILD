load("@atomcheck//:defs.bzl", "atomcheck_test")

atomcheck_test(
    name = "proved_test",
    srcs = ["gemm.toml"],
    deny_warnings = True,
)

atomcheck_test(
    name = "refuted_test",
    srcs = ["padded_rows.toml"],
    tags = ["manual"],
)

atomcheck_test(
    name = "program_test",
    program = "stage_rows.cu",
)

cc_test(
    name = "library_test",
    srcs = ["use_library.cc"],
    deps = ["@atomcheck//:library"],
)
