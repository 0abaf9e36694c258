"""Values as TOML, which Python's own library reads but does not write."""

import json
import math
import numbers
from collections.abc import Mapping, Sequence

from ._native import Layout


def _string(text: str) -> str:
    # TOML's escapes are JSON's, but for DEL.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _string(name)


def _value(value: object) -> str:
    match value:
        case str() | Layout():
            return _string(str(value))
        case bool():
            return str(value).lower()
        case numbers.Integral():
            return str(int(value))
        case numbers.Real():
            return "nan" if math.isnan(value) else repr(float(value))
        case Mapping():
            return "{ " + ", ".join(_assignments(value)) + " }"
        case Sequence():
            return "[" + ", ".join(map(_value, value)) + "]"
    raise TypeError(f"a document cannot hold a {type(value).__name__}")


def _assignments(table: Mapping[str, object]) -> list[str]:
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items() if value is not None]


def to_toml(top: Mapping[str, object], tables: Sequence[tuple[Sequence[str], Mapping[str, object]]]) -> str:
    """`tables` has each table's path and keys. A key whose value is None is left out."""
    blocks = [_assignments(top)]
    for path, keys in tables:
        header = "[[step]]" if list(path) == ["step"] else f"[{'.'.join(map(_key, path))}]"
        blocks.append([header, *_assignments(keys)])
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"
