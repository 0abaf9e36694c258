"""A program that is already built."""

def _impl(ctx):
    # The program looks for ../lib/atomcheck, which holds among the runfiles as it does where it is installed.
    launcher = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(launcher, '#!/bin/sh\nexec "./%s" "$@"\n' % ctx.file.binary.short_path, is_executable = True)
    return [DefaultInfo(executable = launcher, runfiles = ctx.runfiles([ctx.file.binary] + ctx.files.libraries))]

program = rule(
    implementation = _impl,
    executable = True,
    attrs = {
        "binary": attr.label(allow_single_file = True),
        "libraries": attr.label_list(allow_files = True),
    },
)
