"""A test that passes if atomcheck proves every one of its files."""

def _quoted(word):
    return "'" + word.replace("'", "'\\''") + "'"

def _impl(ctx):
    words = ["./" + ctx.executable.tool.short_path, "verify"] + ctx.attr.flags
    words += ["./" + source.short_path for source in ctx.files.srcs]
    script = ctx.actions.declare_file(ctx.label.name + ".sh")

    # Bazel caches the result, so atomcheck's own cache stays within the test.
    ctx.actions.write(
        script,
        '#!/bin/sh\nATOMCHECK_CACHE="$TEST_TMPDIR" exec %s\n' % " ".join([_quoted(word) for word in words]),
        is_executable = True,
    )
    runfiles = ctx.runfiles(ctx.files.srcs + ctx.files.data + [ctx.executable.tool])
    return [DefaultInfo(executable = script, runfiles = runfiles.merge(ctx.attr.tool[DefaultInfo].default_runfiles))]

_verify_test = rule(
    implementation = _impl,
    test = True,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "flags": attr.string_list(),
        "srcs": attr.label_list(allow_files = True, allow_empty = False),
        "tool": attr.label(allow_files = True, executable = True, cfg = "target"),
    },
)

def atomcheck_test(name, srcs, arch = None, deny_warnings = False, flags = [], size = "small", **kwargs):
    """Verifies documents, kernels, pasted text or C++ headers.

    Args:
      name: the test's name.
      srcs: the files, all of which must be proved.
      arch: overrides their architecture.
      deny_warnings: whether a warning fails the test.
      flags: further flags of `atomcheck verify`.
      size: as for any test.
      **kwargs: `data`, for a kernel's PTX or the files that a header includes, and what every test takes.
    """
    _verify_test(
        name = name,
        srcs = srcs,
        flags = (["--arch", arch] if arch else []) + (["--deny-warnings"] if deny_warnings else []) + flags,
        size = size,
        tool = Label("//:atomcheck"),
        **kwargs
    )
