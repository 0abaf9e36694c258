"""What pip calls to build from a checkout or a git URL (PEP 517). The scripts beside it do the work."""

import email
import os
import subprocess
import tempfile
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    was_built = os.path.lexists("bazel-bin")
    try:
        with tempfile.TemporaryDirectory() as tree:
            subprocess.run(["./install.sh", tree], check=True)
            return Path(subprocess.check_output(["packaging/wheel.sh", tree, wheel_directory], text=True).strip()).name
    finally:
        # pip deletes its clone, and Bazel's server and outputs would outlive that.
        if not was_built:
            subprocess.run(["./bazelw", "clean", "--expunge"], check=False)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    metadata = Path("packaging/METADATA").read_text()
    stem = f"atomcheck-{email.message_from_string(metadata)['Version']}"
    archive = Path(sdist_directory, f"{stem}.tar.gz")
    contents = [f"--prefix={stem}/", f"--add-virtual-file={stem}/PKG-INFO:{metadata}"]
    subprocess.run(["git", "archive", *contents, "-o", archive, "HEAD"], check=True)
    return archive.name
