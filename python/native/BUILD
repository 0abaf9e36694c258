load("//tools:rules.bzl", "folder_library")

folder_library(
    name = "native",
    # It only passes calls on.
    copts = [
        "-O1",
        "-fvisibility=hidden",
    ],
    tags = ["no-sanitizers"],
    deps = [
        "//src/base",
        "//src/catalogue",
        "//src/generate",
        "//src/import",
        "//src/launch",
        "//src/layout",
        "//src/notation",
        "//src/picture",
        "//src/report",
        "//src/review",
        "//src/suggest",
        "@nanobind",
    ],
    alwayslink = True,
)
