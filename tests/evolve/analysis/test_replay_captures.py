"""`replay` on what a serial monitor saves."""

import numpy as np
import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.analysis.replay_file import read_blocks

STEPS = [[40, -7], [55, -2], [-3, 120]]
TABLE = [b"lean,rate", b"40,-7", b"55,-2", b"-3,120"]
LABELS = [b"lean:40,rate:-7", b"lean:55,rate:-2", b"lean:-3,rate:120"]


@pytest.fixture
def read(tmp_path):
    def read(lines, names=("lean", "rate")):
        (tmp_path / "capture.txt").write_bytes(b"\r\n".join(lines))
        return np.concatenate(list(read_blocks(tmp_path / "capture.txt", names, 2))).tolist()

    return read


@pytest.mark.parametrize("lines", [TABLE, LABELS])
@pytest.mark.parametrize(
    "stamp",
    [
        b"",
        b"12:34:56.789 -> ",
        b"12:34:56.789 > ",
        b"[12:34:56] ",
        b"[2026-03-01 12:34:56.789] ",
        b"[  1.250]",
    ],
)
@pytest.mark.parametrize(
    "boot", [[], [b'"\x8c\xf2\x00 ready', b"sample rate: 100 Hz", b""], [b"load:0x3fff0030,len:1184"] * 200]
)
def test_time_stamps_and_what_a_board_prints_at_its_start_change_nothing(read, lines, stamp, boot):
    assert read([stamp + line for line in [*boot, *lines]]) == STEPS


@pytest.mark.parametrize("lines", [TABLE, LABELS])
def test_boot_bytes_may_share_the_first_line(read, lines):
    assert read([b"r\x00l\x9e" + lines[0], *lines[1:]]) == STEPS


@pytest.mark.parametrize(
    "form",
    [
        "lean:{0} rate:{1}",
        "\x1b[0;32mI (12) imu: lean:{0} rate:{1}\x1b[0m",
        "Rate: {1}\tLean: {0}\t",
        "t:12.5, lean:{0}.00, clean:9, max_rate:1, rate:{1},",
        "lean:{0},2nd:5,rate:{1}\r\n\r\nbattery low\r\n\x1b[0;32mI (12) wifi: up\x1b[0m\r\ntemp:21.5",
    ],
)
def test_labels_are_found_among_others_and_between_log_lines(read, form):
    assert read([form.format(*step).encode() for step in STEPS]) == STEPS


@pytest.mark.parametrize(
    "line",
    [
        *(b"lea", b"lean:5", b"lean:55,rate:", b"lean:55,rate:-", b"n:55,rate:-2", b"te:-2", b"-2"),
        *(b"lean:5\xf25,rate:-2", b"le\xf2n:55,r\x9ete:-2", b"lean:5,5,rate:-2", b"lean:0.5,rate:-2"),
        *(b"lean:55,rate:-2lean:1,rate:1", b"lean:55,lean:1,rate:1", b"lean:nan,rate:nan", b"55,-2\x00"),
    ],
)
def test_a_damaged_line_of_labels_is_named(read, line):
    with pytest.raises(InputError, match=r"capture.txt: line 3\b"):
        read([b"ready", LABELS[0], b"12:34:56.789 -> " + line, LABELS[2]])


@pytest.mark.parametrize("line", [b"xlean:40,rate:-7", b"lean:4x,rate:-7"])
def test_a_damaged_first_step_is_not_taken_for_a_title(read, line):
    with pytest.raises(InputError, match=r"line 1\b"):
        read([line, *LABELS[1:]])


@pytest.mark.parametrize(
    "line", [b"55,-2", b"55", b"5\x005,-2,0", b"5\xf25,-2,0", b'55,-2,"ok', b"lean,rate,note"]
)
def test_a_damaged_row_of_a_table_is_named(read, line):
    with pytest.raises(InputError, match=r"line 4\b"):
        read([b"\xf2", b"lean,rate,note", b"40,-7,ok", line, b"-3,120,ok"])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("lines", [TABLE, LABELS])
def test_utf_16_is_called_that(read, lines, encoding):
    with pytest.raises(InputError, match="UTF-16 text; save it as UTF-8"):
        read([b"\r\n".join(lines).decode().encode(encoding)])


def test_a_name_in_another_encoding_is_called_that(read):
    with pytest.raises(InputError, match="not UTF-8"):
        read(["écart,rate".encode("cp1252"), b"1,2"], ["écart", "rate"])


@pytest.mark.parametrize("lines", [[b"X,A b,x", b"2,3,1"], [b"X:2 A b:3 x:1"]])
def test_letter_case_tells_channels_apart_only_where_it_must(read, lines):
    assert read(lines, ["x", "X", "a b"]) == [[1, 2, 3]]
