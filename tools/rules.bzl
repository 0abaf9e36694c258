"""What the folders of the source, and those of the tests, have in common."""

def _includes_impl(ctx):
    lines = ['#include "%s/%s"\n' % (ctx.label.package, source) for source in ctx.attr.sources]
    ctx.actions.write(ctx.outputs.out, "".join(lines))

_includes = rule(implementation = _includes_impl, attrs = {"out": attr.output(), "sources": attr.string_list()})

def unit_library(name, srcs, apart = [], textual_hdrs = [], **kwargs):
    """A cc_library whose sources are compiled as one unit, so their file-local names must differ.

    Most of a short source's time goes on the standard library's templates, and this pays for them once.

    Args:
      name: the library's name.
      srcs: sources and private headers.
      apart: those of them that are compiled by themselves.
      textual_hdrs: as for cc_library.
      **kwargs: as for cc_library.
    """
    joined = [source for source in srcs if source.endswith(".cc") and source not in apart]
    _includes(name = name + "_unit", sources = joined, out = name + "_unit.cc")
    native.cc_library(
        name = name,
        srcs = [name + "_unit.cc"] + [source for source in srcs if source not in joined],
        textual_hdrs = joined + textual_hdrs,
        **kwargs
    )

def folder_library(name, extra_srcs = [], apart = [], textual_hdrs = [], **kwargs):
    """Every source and header of the folder. tools/check_layers.sh says who may depend on it.

    Args:
      name: the folder's name.
      extra_srcs: generated sources.
      apart: as for unit_library.
      textual_hdrs: sources that include themselves.
      **kwargs: as for cc_library.
    """
    unit_library(
        name = name,
        srcs = native.glob(["*.cc"], exclude = ["main.cc"], allow_empty = True) + extra_srcs,
        apart = apart + extra_srcs + textual_hdrs,
        hdrs = native.glob(["*.h"]),
        textual_hdrs = textual_hdrs,
        visibility = ["//:__subpackages__"],
        **kwargs
    )

def embedded_files(name, srcs, header, function):
    """Makes NAME.cc, which defines a function that returns the files.

    Args:
      name: the rule's name.
      srcs: text files.
      header: the path of the header that declares the function.
      function: its name.
    """
    native.genrule(
        name = name,
        srcs = srcs,
        outs = [name + ".cc"],
        cmd = "$(location //tools:embed.sh) %s %s $(SRCS) >$@" % (header, function),
        tools = ["//tools:embed.sh"],
    )

# Under the sanitizers, which run several times slower, the large sets are sampled.
_SAMPLING = select({
    "//tests:sanitized": {
        "ATOMCHECK_CASES": "12",
        "ATOMCHECK_SANITIZED": "1",
        "ATOMCHECK_STRIDE": "12",
        "RC_PARAMS": "seed=1 max_success=20",
    },
    "//conditions:default": {},
})

def folder_test(name, srcs = None, deps = [], copts = ["-O0"], **kwargs):
    """The folder's tests as one program, and as the library NAME_cases, which the mutants run too.

    Args:
      name: the test's name.
      srcs: by default every source and header of the folder.
      deps: beyond the tests' support.
      copts: tests are long and run once, so by default they are compiled quickly.
      **kwargs: as for cc_test.
    """
    unit_library(
        name = name + "_cases",
        testonly = True,
        srcs = srcs or native.glob(["*.cc", "*.h"]),
        copts = copts,
        data = [
            "//:examples",
            "//:manual",
            "//gpu_validation:recordings",
            "//src/cli:atomcheck",
            "//tests:data",
            "@conda//:bin/z3",
        ],
        tags = kwargs.get("tags", []),
        visibility = ["//tests/mutation:__pkg__"],
        deps = deps + ["//tests/support"],
        alwayslink = True,
    )
    native.cc_test(
        name = name,
        data = ["@conda//:bin/z3"],
        env = _SAMPLING | {"Z3": "$(rootpath @conda//:bin/z3)"},
        deps = [name + "_cases", "@conda//:gtest_main"],
        **kwargs
    )
