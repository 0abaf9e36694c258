load("//tools:rules.bzl", "folder_test")

folder_test(
    name = "corpus_test",
    tags = ["no-sanitizers"],
    deps = [
        "//src/api:library",
        "//src/toml",
    ],
)
