"""Which names a C export can have, and the macros for its channels."""

import re

from ...circuit.channels import Interface
from ...common.errors import InputError

MAX_NAME_LENGTH = 48

_KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype
default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline
int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
virtual void volatile wchar_t while xor xor_eq
"""
_STANDARD_HEADERS = """
assert complex ctype errno features fenv float inttypes iso646 limits locale math setjmp signal stdalign
stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath threads time
uchar wchar wctype
"""


def check_name(name: str) -> None:
    """Refuses a name that cannot start every C symbol and name the files."""
    if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
        reason = "is not a C identifier: use letters, digits and underscores, and start with a letter"
    elif "__" in f"_{name}_":
        reason = (
            "makes reserved identifiers: it may not start or end with an underscore, or have two in a row"
        )
    elif name in _KEYWORDS.split():
        reason = "is a keyword of C or C++"
    elif name.lower() in _STANDARD_HEADERS.split():
        reason = f"would hide the standard header {name.lower()}.h"
    elif len(name) > MAX_NAME_LENGTH:
        reason = f"is longer than {MAX_NAME_LENGTH} characters"
    else:
        return
    raise InputError(f"the name {name!r} {reason}")


def channel_macros(name: str, interface: Interface) -> dict[str, str]:
    """Index, scale and offset of each channel. Where two names would be spelt alike, the later gets its index."""
    macros: dict[str, str] = {}
    for direction, channels in (("IN", interface.inputs), ("OUT", interface.outputs)):
        for index, channel in enumerate(channels):
            words = re.findall("[A-Z0-9]+", channel.name.upper()[:40]) or [str(index)]
            stem = "_".join([name.upper(), direction, *words])
            values = {"": str(index), "_SCALE": f"{channel.scale!r}f", "_OFFSET": f"({channel.offset!r}f)"}
            while any(stem + suffix in macros for suffix in values):
                stem += f"_{index}"
            macros |= {stem + suffix: value for suffix, value in values.items()}
    return macros
