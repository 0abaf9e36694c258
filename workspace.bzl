"""For a workspace that builds atomcheck from source."""

load("//third_party:conda.bzl", "conda_prefix")

# buildifier: disable=unnamed-macro
def atomcheck_workspace():
    """Declares @conda, and registers its compiler, since atomcheck needs C++23."""
    conda_prefix(name = "conda")
    native.register_toolchains("@conda//:toolchain")
