cc_library(
    name = "cli",
    srcs = glob(
        ["*.cc"],
        exclude = ["main.cc"],
    ),
    hdrs = glob(["*.h"]),
    implementation_deps = ["@conda//:cli11"],
    visibility = [
        "//gpu_validation/tests:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//src/base",
        "//src/check",
        "//src/import",
        "//src/layout",
        "//src/picture",
        "//src/report",
        "//src/spec",
    ],
)

cc_binary(
    name = "atomcheck",
    srcs = ["main.cc"],
    visibility = ["//visibility:public"],
    deps = [":cli"],
)
