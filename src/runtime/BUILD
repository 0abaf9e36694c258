load("//tools:rules.bzl", "folder_library")

genrule(
    name = "stand_in",
    srcs = [
        "protocol.h",
        "stand_in/stand_in.cc",
    ],
    outs = ["stand_in_library.cc"],
    cmd = "$(location stand_in/build.sh) $(location @conda//:bin/ptxas) $(location stand_in/stand_in.cc) >$@",
    tools = [
        "stand_in/build.sh",
        "@conda//:bin/ptxas",
    ],
)

folder_library(
    name = "runtime",
    extra_srcs = ["stand_in_library.cc"],
    implementation_deps = [
        "@conda//:cuda",
        "@conda//:lz4",
        "@conda//:zstd",
    ],
    deps = [
        "//solver",
        "//src/base",
        "//src/catalogue",
        "//src/copies",
        "//src/document",
        "//src/fix",
        "//src/import/header",
        "//src/kernel",
        "//src/launch",
        "//src/mend",
        "//src/review",
        "//src/semantics",
        "//src/toml",
        "//src/verify",
    ],
)
