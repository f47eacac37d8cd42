"""A table gives the same values however it was saved, or a message with the place and the cause."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boltear.errors import BoltearError
from boltear.recordings import open_recording

NAMES = ["x (m/s²)", "y (m/s²)", "z (m/s²)"]
VALUES = np.random.default_rng(0).normal([0, 0, 9.8], [1, 2, 0.5], (1300, 3)).round(4)
X = VALUES[:200, 0]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "a.csv"

    def table(lines, encoding="utf-8", newline="\n", **options):
        path.write_bytes(newline.join(lines).encode(encoding))
        return open_recording(path, **options)

    return table


def timed(times, values=X, name="time (s)"):
    return [f"{name},x", *(f"{time},{value}" for time, value in zip(times, values, strict=True))]


@settings(max_examples=200)
@given(
    rows=st.sampled_from([40, 40, 40, 1300]),
    separator=st.sampled_from([",", ";", "\t", ", "]),
    order=st.permutations(range(4)),
    titles=st.sampled_from([[], ["Tower 3, run 2", ""], ["Rate: 100 Hz", "# gain 2", 'Joint "A"']]),
    headers=st.integers(0, 2),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    habits=st.sets(st.sampled_from(["decimal comma", "quotes", "trailing", "blank rows", "padded titles"])),
)
def test_every_way_of_saving_gives_the_same_values(
    table, rows, separator, order, titles, headers, encoding, newline, habits
):
    def line(cells):
        cells = [cells[place] for place in order]
        if "decimal comma" in habits:
            cells = [cell.replace(".", ",") for cell in cells]
        if "quotes" in habits or ("decimal comma" in habits and "," in separator):
            cells = [f'"{cell}"' for cell in cells]
        return separator.join(cells) + separator * ("trailing" in habits)

    body = [line([f"{row / 100:.2f}", *map(str, VALUES[row])]) for row in range(rows)]
    if "blank rows" in habits:
        body = [*body[:2], "", *body[2:30], separator * 3, *body[30:], "  ", ""]
    if "padded titles" in habits:
        titles = [title.replace(",", "") + separator * 3 for title in titles]
    elif not headers:
        titles = [title.replace(",", "") for title in titles]
    found = table([*titles, *[line(["Time (s)", *NAMES])] * headers, *body], encoding, newline)
    assert found.rate_hz == 100
    expected = VALUES[:rows] if headers else VALUES[:rows, [place - 1 for place in order if place]]
    np.testing.assert_array_equal(found.read(NAMES), expected)


@pytest.mark.parametrize("head", [[], ["accel"], ["Grandstand, joint 4", ""]])
@pytest.mark.parametrize("mark", ".,")
def test_a_single_column(table, head, mark):
    found = table([*head, *(str(value).replace(".", mark) for value in X)], rate_hz=1024)
    assert (found.rate_hz, found.channels) == (1024, ("accel",) if head == ["accel"] else ("1",))
    np.testing.assert_array_equal(found.read()[:, 0], X)


@pytest.mark.parametrize(
    ("head", "line", "channels"),
    [
        (["# a b"], "{:10.4f} {:10.4f}", None),
        ([",a,b"], "{row},{},{}", ("a", "b")),
        ([",0,1"], "{row},{},{}", ("1", "2")),
        (["Sample,a,b"], "{row},{},{}", ("a", "b")),
        (["a,b", "g,[g]"], "{},{}", ("a (g)", "b (g)")),
        (["Sensor 1,Sensor 2", "a,b"], "{},{}", ("a", "b")),
        (["Device,Pixel", "Gain,2", "a,b"], "{},{}", ("a", "b")),
        (["a,a"], "{},{}", ("a", "a #2")),
        (["site,a,b,note"], 'north,{},{},"fine, dry"', ("a", "b")),
    ],
)
def test_headers_indexes_and_text_columns(table, head, line, channels):
    found = table([*head, *(line.format(*values, row=row) for row, values in enumerate(VALUES[:50]))])
    assert (found.channels, found.rate_hz) == (channels or ("a", "b"), None)
    np.testing.assert_array_equal(found.read(), VALUES[:50, :2])


@pytest.mark.parametrize("mark", ".,")
def test_exponents_as_phyphox_writes_them(table, mark):
    rows = [
        f"{row / 100:.3E};{value:.4E}".replace("E-0", "E-").replace(".", mark) for row, value in enumerate(X)
    ]
    found = table(['"Time (s)";"X (m/s^2)"', *rows])
    assert found.rate_hz == 100
    np.testing.assert_array_equal(found.read()[:, 0], X)


def test_thousands_separators(table):
    assert table(["a;b", "1 341,848;(2)", "-341,848;3-"]).read().tolist() == [[1341.848, -2], [-341.848, -3]]
    assert table(["a;b", "1.234,5;−0,25", "2;1.000", "-7;3"]).read().tolist() == [
        [1234.5, -0.25],
        [2, 1000],
        [-7, 3],
    ]
    assert table(["a,b", '"1,234.5",0.25', '2,"1,000"']).read().tolist() == [[1234.5, 0.25], [2, 1000]]


def test_channels_are_matched_by_name(table):
    found = table(
        [
            "time,seconds_elapsed,Z,Y,X",
            *(f"{1739980914e9 + n * 1e7:.0f},{n / 100},{z},{y},{x}" for n, (x, y, z) in enumerate(VALUES)),
        ]
    )
    assert (found.rate_hz, found.channels) == (100, ("Z", "Y", "X"))
    np.testing.assert_array_equal(found.read(["x", "y", "z"]), VALUES)
    with pytest.raises(BoltearError, match="no channel 'w'; its channels are 'Z', 'Y', 'X'"):
        found.read(["x", "y", "w"])


def test_a_channel_in_another_unit_is_another_channel(table):
    found = table(["x (g),temp (°C)", "1,20", "3,29", "2,21"])
    with pytest.raises(BoltearError, match="no channel"):
        found.read(["x (m/s²)"])
    with pytest.raises(BoltearError, match="--channel"):
        table(["x (g),temp (°C)", "1,20", "3,29", "2,21"], rate_hz=50).mono(50)


MIDNIGHT = [datetime(2026, 1, 31, 23, 59, 59) + timedelta(seconds=n / 100) for n in range(200)]


@pytest.mark.parametrize(
    ("name", "times", "rate_hz"),
    [
        ("Time (s)", [f"{n / 1024:.3f}" for n in range(200)], pytest.approx(1024, rel=2e-3)),
        ("Time (s)", [f"{n / 1024:.4f}" for n in range(200)], 1024),
        ("t", [n / 50 for n in range(200)], 50),
        ("Zeit [ms]", range(0, 800, 4), 250),
        ("timestamp_ms", [round(n * 10 / 3) for n in range(200)], 300),
        ("timeMicros", range(0, 200_000, 1000), 1000),
        ("timestamp", range(1739980914000, 1739980916000, 10), 100),
        ("timestamp", [1739980914 + (n + 7) // 25 for n in range(200)], 25),
        ("when", [time.isoformat() + "+01:00" for time in MIDNIGHT], 100),
        ("when", [f"{time:%d/%m/%Y %I:%M:%S.%f %p}" for time in MIDNIGHT], 100),
        ("time", range(0, 2000, 10), None),
    ],
)
def test_a_time_column_gives_the_rate_and_leaves_the_samples_alone(table, notes, name, times, rate_hz):
    found = table(timed(times, name=name), progress=notes)
    assert (found.rate_hz, found.channels, notes.text) == (rate_hz, ("x",), "")
    np.testing.assert_array_equal(found.read()[:, 0], X)


def test_an_unknown_rate_asks_for_one(table):
    with pytest.raises(BoltearError, match="--rate"):
        table(map(str, X)).mono(100)
    with pytest.raises(BoltearError, match="--rate cannot be 0"):
        table(map(str, X), rate_hz=0)


def test_uneven_steps_are_interpolated(table, notes):
    times = np.cumsum(np.r_[np.full(100, 0.005), np.full(100, 0.015)])
    found = table(timed(times, np.sin(9 * times)), progress=notes)
    even = times[0] + np.arange(found.samples) / found.rate_hz
    np.testing.assert_allclose(found.read()[:, 0], np.sin(9 * even), atol=0.003)
    assert "uneven" in notes.text


def test_dropped_samples_keep_the_rest_in_place(table, notes):
    kept = np.delete(np.arange(200), [80, 81])
    found = table(timed(kept / 100, X[kept]), progress=notes)
    assert (found.rate_hz, found.samples) == (100, 200)
    np.testing.assert_array_equal(found.read()[kept, 0], X[kept])
    assert "2 dropped sample(s), first before line 82" in notes.text


@pytest.mark.parametrize("cell", ["", "NaN", "inf", "#DIV/0!", "n/a"])
def test_a_lone_missing_value_is_interpolated(table, notes, cell):
    found = table(timed(np.arange(200) / 100, [*X[:90], cell, *X[91:]]), progress=notes)
    assert found.read()[90, 0] == pytest.approx((X[89] + X[91]) / 2)
    assert "column 'x', first at line 92" in notes.text


def test_garbled_lines_and_footers_are_skipped_with_their_place(table, notes):
    lines = [",".join(map(str, row)) for row in VALUES[:99]]
    found = table(
        ["a,b,c", "\0\0\0.5,1", *lines[:50], "1,2.3.4,5,6,7", *lines[50:], "Total,3,4"], progress=notes
    )
    np.testing.assert_array_equal(found.read(), VALUES[:99])
    assert (
        "skipped 2 line(s)" in notes.text and "line 2 to line 53" in notes.text and "line 103" in notes.text
    )


def test_a_fault_in_another_channel_does_not_matter(table):
    lines = ["a,b", *(f"{value},{value if row % 2 else ''}" for row, value in enumerate(X))]
    np.testing.assert_array_equal(table(lines, channel="A").read()[:, 0], X)
    with pytest.raises(BoltearError, match="'b' has no number in 100 of 200 rows"):
        table(lines)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (timed(np.r_[0:100, 150:250] / 100), "gap of 0.51 s before line 102"),
        (timed(np.r_[0:100, 0:100] / 100), "time goes back at line 102"),
        (timed(np.arange(200) / 100, [*X[:50], *["nan"] * 5, *X[55:]]), "from line 52 to line 56"),
        (["a;b", "17,048;2", "16,900;5", "17,001;1"], "17,048 on line 2 could mark decimals or thousands"),
        (["12,5", "11,25", "13,75"], "could be one number with a decimal comma, or two columns"),
        (["a,b", "1,5,2,25", "0,5,3,75", "2,5,1,5"], "line 1 names 2 columns, but the rows below have 4"),
        (["a,b", *(f"{value} g,{value}" for value in X)], "column 1 has units in its cells"),
        (["a,b", *["1.5,2", "2.5,1"] * 9, '"1,2', "3,4"], "line 20 cannot be split"),
        (["a,b", *["1.5,2", "2.5,1", "0.5,1", "1,2,3"] * 20], "without the table's 2 column"),
        (["time (s)", "0.1", "0.2", "0.3"], "times but no signal"),
        (["a,b"], "no column of numbers"),
        ([",".join(map(str, VALUES[:, 0]))], "past the limit of 256"),
    ],
)
def test_an_ambiguous_or_broken_table_is_refused(table, lines, cause):
    with pytest.raises(BoltearError, match=f"a.csv: .*{cause}"):
        table(lines)


@settings(max_examples=400)
@given(st.lists(st.text('0123456789.,;\t -e:"#a\0²', max_size=12), max_size=12))
def test_any_text_is_read_or_refused(table, lines):
    try:
        assert np.isfinite(table(lines).read()).all()
    except BoltearError as error:
        assert "a.csv" in str(error)
