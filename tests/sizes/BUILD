load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "sizes_test",
    srcs = [
        "campaign_test.cc",
        "drawn_sizes.cc",
        "drawn_sizes.h",
        "sizes_test.cc",
    ],
)

# Real kernels, some of which nvcc compiles first.
folder_test(
    name = "corpus_test",
    srcs = ["corpus_test.cc"],
    tags = ["no-sanitizers"],
    deps = ["@conda//:prefix"],
)
