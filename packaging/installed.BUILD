# An installed atomcheck, as a Bazel repository. It has the targets of the source one, already built.
load(":program.bzl", "program")

package(default_visibility = ["//visibility:public"])

# Its libraries are inputs too, so that a test which runs on another machine has them.
program(
    name = "atomcheck",
    binary = "bin/atomcheck",
    libraries = glob(["lib/atomcheck/*"]),
)

cc_library(
    name = "library",
    srcs = glob(["lib/atomcheck/*.so*"]),
    hdrs = ["include/atomcheck/atomcheck.h"],
    strip_include_prefix = "include",
)
