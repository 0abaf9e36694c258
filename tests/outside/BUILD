# run.sh builds the same program against an installed atomcheck.
cc_test(
    name = "library_test",
    srcs = ["use_library.cc"],
    copts = ["-O0"],
    deps = ["//:library"],
)
