"""Manifests and label files as people save them."""

import csv
import io
import unicodedata

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from castgan.errors import UsageError
from castgan.manifests.labels import read_boxes
from castgan.manifests.manifest import read_manifest

ROWS = [("images/Müller links.png", "007", "1"), ("images/b;c.PNG", "7", "0"), ("images/d.png", "NA", "")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    (folder / "images").mkdir()
    for name, *_ in ROWS:
        (folder / name).touch()
    return folder


def assert_is_clean(path):
    expected = [[str(path.parent / name), *rest] for name, *rest in ROWS]
    assert read_manifest(path)[["image", "patient", "cast"]].values.tolist() == expected


@given(
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "mac_roman", "cp850"]),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], [["Wrists, 2024; all"], []], [["Image list", "", ""]], [["sep=;"]]]),
    case=st.sampled_from([str.lower, str.upper, " {} ".format]),
    flags=st.sampled_from([("0", "1"), ("FALSE", "TRUE"), ("no", "Yes"), ("0.0", "1.0"), ("FALSCH", "WAHR")]),
    path=st.sampled_from([str, lambda name: name.replace("/", "\\"), "D:\\study\\{}".format]),
    gaps=st.sampled_from([[], [[]], [["", "", ""]]]),
)
def test_any_saved_form_gives_the_clean_rows(folder, encoding, separator, line_end, title, case, flags, path, gaps):
    body = [row for name, patient, cast in ROWS for row in (*gaps, [path(name), patient, cast and flags[int(cast)]])]
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end)
    writer.writerows([*title, map(case, ["image", "patient", "cast"]), *body, *gaps])
    (folder / "m.csv").write_bytes(text.getvalue().encode(encoding))
    try:
        assert_is_clean(folder / "m.csv")
    except UsageError as error:  # one accent cannot always tell old code pages apart
        assert not encoding.startswith("utf")
        assert "CSV UTF-8" in str(error)


def test_a_workbook_with_a_cover_sheet_and_numbers(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this list"])
    book.create_sheet("old").append(["image", "patient", "cast", "note"])
    book["old"].sheet_state = "hidden"
    sheet = book.create_sheet()
    for row in (["Wrists"], [], ["Image", "Patient", "Cast"], [ROWS[0][0], 7, True], [ROWS[1][0], 7.0, 0], ROWS[2]):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save(folder / "m.xlsx")
    assert_is_clean(folder / "m.xlsx")


def test_accents_as_macos_stores_them(tmp_path):
    (stored := tmp_path / unicodedata.normalize("NFD", "é.png")).touch()
    (tmp_path / "m.csv").write_text("image\né.png\n", encoding="utf-8")
    assert read_manifest(tmp_path / "m.csv")["image"].tolist() == [str(stored)]


@pytest.mark.parametrize(("text", "count"), [("", 0), ("\r\n", 0), ("\ufeff3 .5 .5 .2 .4\r\n0 .1 .1 .1 .1\r\n\r\n", 1)])
def test_label_files(tmp_path, text, count):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_boxes(tmp_path / "a.txt", 3).round(6).tolist() == [[0.4, 0.3, 0.6, 0.7, 1, 3]] * count


@pytest.mark.parametrize("line", ["0 320 200 40 40", "0 .5 .5 .2", "fracture .5 .5 .2 .2", "0 nan .5 .2 .2"])
def test_a_bad_label_names_its_line(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"\n{line}\n")
    with pytest.raises(UsageError, match=r"a\.txt, line 2"):
        read_boxes(tmp_path / "a.txt")
