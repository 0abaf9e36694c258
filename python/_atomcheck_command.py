"""The wheel's `atomcheck` command. It stands outside the package, which it would only wait for."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "atomcheck/_bundle/bin/atomcheck")
    os.execv(program, [program, *sys.argv[1:]])
