exports_files(["environment.yml"])

cc_binary(
    name = "atomcheck/_native.abi3.so",
    linkopts = ["-Wl,--version-script=$(location exports.lds)"],
    linkshared = True,
    tags = ["no-sanitizers"],
    deps = [
        "exports.lds",
        "//python/native",
    ],
)

# Among a test's files, the module lies beside the package's sources.
filegroup(
    name = "package",
    srcs = glob(["atomcheck/**/*.py"]) + ["atomcheck/_native.abi3.so"],
    tags = ["no-sanitizers"],
    visibility = ["//tests/python:__pkg__"],
)
