"""What a line of a recording holds besides numbers: channels' names, time stamps and boot bytes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ...common.errors import InputError

Row = tuple[int, list[str]]  # a line's number, and the text of each channel's value

_NOISE = "\ufffd\x00-\x08\x0b\x0c\x0e-\x1f\x7f"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# The Arduino IDE's "12:34:56.789 -> ", PlatformIO's "12:34:56.789 > ", or a date or a time in brackets.
_STAMP = re.compile(r"\d\d?:\d\d:\d\d(?:[.,:]\d+)? -?> ?|\[ *\d[\d :./TZ+-]*(?:m?s)?\] ?")
_BOOT_BYTES = re.compile(f".*[{_NOISE}]")
_NUMBER = re.compile(r"[-+]?\d[\d.]*")
# Digits after a comma or a space are taken in, so that 1,5 or a lost byte is refused and not read as 1.
_VALUE = r"[^\s,;]*(?:[, ]\d+(?![\w:]))?"


def undecorated(line: str) -> str:
    """Without its time stamp and a log's colours."""
    plain = _COLOUR.sub("", line)
    stamp = _STAMP.match(plain)
    return plain[stamp.end() :] if stamp else plain


def after_boot_bytes(line: str) -> str:
    """They seldom end with a line break."""
    noise = _BOOT_BYTES.match(line)
    return line[noise.end() :] if noise else line


class Names:
    """Letter case counts only between channels that differ in nothing else."""

    def __init__(self, channels: Sequence[str]) -> None:
        self.channels = channels
        self._alike = Counter(_bare(name).casefold() for name in channels)
        self.keys = [self.key(name) for name in channels]

    def key(self, text: str) -> str:
        name = _bare(text)
        return name if self._alike[name.casefold()] > 1 else name.casefold()

    def require_each_once(self, keys: list[str], place: str) -> None:
        for name, key in zip(self.channels, self.keys, strict=True):
            if key not in keys:
                raise InputError(f"{place} lacks the channel {name!r}")
            if keys.count(key) > 1:
                raise InputError(f"{place} names {name!r} twice")


class Labels:
    """Lines such as `lean:40,rate:-7`, as the Arduino Serial Plotter takes them."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._labels = [f"{re.escape(name.strip())} *:" for name in names.channels]
        any_name = "|".join(re.escape(name.strip()) for name in names.channels)
        self._pair = re.compile(rf"(?<![^\s,;>{_NOISE}])({any_name}) *: *({_VALUE})", re.IGNORECASE)

    def are_all_in(self, line: str) -> bool:
        """Even damaged, so that a first step is never taken for a title."""
        return bool(_NUMBER.search(line)) and all(re.search(own, line, re.IGNORECASE) for own in self._labels)

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        previous = ""
        for number, line in enumerate(map(undecorated, lines), 1):
            if not previous and not self.are_all_in(line):
                continue
            if pairs := self._pair.findall(line):
                keys = [self._names.key(label) for label, _ in pairs]
                self._names.require_each_once(keys, f"line {number}")
                yield number, [pairs[keys.index(key)][1] for key in self._names.keys]
                previous = line
            elif not previous or _BOOT_BYTES.match(line) or _is_piece_of(previous, line):
                raise InputError(f"line {number} is cut short or damaged: {line.strip()!r:.80}")


def _is_piece_of(whole: str, line: str) -> bool:
    """Whether a line could be the start or the end of one like `whole`. Any other is the board's log."""
    shape, piece = (_NUMBER.sub("0", text.strip()) for text in (whole, line))
    return bool(piece) and (shape.startswith(piece.removesuffix("-")) or shape.endswith(piece))


def _bare(name: str) -> str:
    """A leading apostrophe is how a CSV file keeps a spreadsheet from reading a name as a formula."""
    return name.strip().lstrip("'")
