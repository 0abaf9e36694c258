"""A test that passes if atomcheck proves every one of its files."""

def _quoted(word):
    return "'" + word.replace("'", "'\\''") + "'"

def _impl(ctx):
    words = ["./" + ctx.executable.tool.short_path, ctx.attr.command] + ctx.attr.flags
    words += ["./" + source.short_path for source in ctx.files.srcs]
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    passed_on = ' -- "$@"' if ctx.attr.command == "run" else ""

    # Bazel caches the result, so atomcheck's own cache stays within the test.
    ctx.actions.write(
        script,
        '#!/bin/sh\nATOMCHECK_CACHE="$TEST_TMPDIR" exec %s%s\n' % (" ".join([_quoted(word) for word in words]), passed_on),
        is_executable = True,
    )
    runfiles = ctx.runfiles(ctx.files.srcs + ctx.files.data + [ctx.executable.tool])
    needed = [target[DefaultInfo].default_runfiles for target in ctx.attr.srcs + [ctx.attr.tool]]
    return [DefaultInfo(executable = script, runfiles = runfiles.merge_all(needed))]

_verify_test = rule(
    implementation = _impl,
    test = True,
    attrs = {
        "command": attr.string(),
        "data": attr.label_list(allow_files = True),
        "flags": attr.string_list(),
        "srcs": attr.label_list(allow_files = True, allow_empty = False),
        "tool": attr.label(allow_files = True, executable = True, cfg = "target"),
    },
)

def atomcheck_test(name, srcs = None, arch = None, deny_warnings = False, flags = [], size = "small", program = None, **kwargs):
    """Verifies documents, kernels, pasted text or C++ headers, or runs a CUDA program.

    Args:
      name: the test's name.
      srcs: the files, all of which must be proved.
      arch: overrides their architecture.
      deny_warnings: whether a warning fails the test.
      flags: further flags of `atomcheck verify`, or of `atomcheck run`.
      size: as for any test.
      program: in place of `srcs`, a .cu file or an executable. It gets the test's `args`, and must exit with 0.
      **kwargs: `data`, for a kernel's PTX or the files that a header includes, and what every test takes.
    """
    if bool(srcs) == bool(program):
        fail("atomcheck_test takes either `srcs` or `program`")
    _verify_test(
        name = name,
        command = "run" if program else "verify",
        srcs = [program] if program else srcs,
        flags = (["--arch", arch] if arch else []) + (["--deny-warnings"] if deny_warnings else []) + flags,
        size = size,
        tool = Label("//:atomcheck"),
        **kwargs
    )
