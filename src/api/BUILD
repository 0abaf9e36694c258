cc_library(
    name = "api",
    srcs = ["atomcheck.cc"],
    hdrs = ["atomcheck.h"],
    implementation_deps = [
        "//src/base",
        "//src/launch",
        "//src/report",
        "//src/review",
    ],
    alwayslink = True,
)

# The same, with the header where users include it from.
cc_library(
    name = "library",
    hdrs = ["atomcheck.h"],
    include_prefix = "atomcheck",
    strip_include_prefix = ".",
    visibility = ["//visibility:public"],
    deps = [":api"],
)

cc_binary(
    name = "libatomcheck.so",
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-soname,libatomcheck.so",
    ],
    linkshared = True,
    tags = ["no-sanitizers"],
    deps = [
        "exports.lds",
        ":api",
    ],
)
