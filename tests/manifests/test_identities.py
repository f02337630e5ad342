"""Which file, and which patient, a row means."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from castgan.errors import UsageError
from castgan.manifests.layouts import read_layout
from castgan.manifests.manifest import complete, read_manifest
from castgan.manifests.sources import Sources
from castgan.manifests.splits import with_three_parts
from castgan.manifests.targets import with_answers


def write(folder, text, files=(), name="m.csv", encoding="utf-8"):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(file)
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def test_windows_paths_keep_their_folders(tmp_path):
    files = ["a/IM1.png", "b/IM1.png", "IM2.png"]
    path = write(tmp_path, "image\nD:\\a\\IM1.png\nD:\\b\\IM1.png\n\\\\pacs\\x\\c\\IM2.png\n", [*files, "IM1.png"])
    assert read_manifest(path)["image"].tolist() == [str(tmp_path / file) for file in files]


@pytest.mark.parametrize(
    "text",
    [
        "image\nD:\\x\\IM1.png\nD:\\y\\IM1.png\n",
        "image\nD:\\a\\IM1.png\nD:\\y\\IM1.png\n",
        "image\nD:\\a\\IM1.png\nE:\\a\\IM1.png\n",
        "image,target\nD:\\cast\\IM1.png,D:\\clean\\IM1.png\n",
    ],
)
def test_two_windows_paths_never_become_one_file(tmp_path, text):
    with pytest.raises(UsageError, match="could be"):
        read_manifest(write(tmp_path, text, ["IM1.png", "a/IM1.png"]))


def test_a_row_without_a_file(castgan, tmp_path):
    path = write(tmp_path, "image,patient,cast\na.png,1,1\nb.pgn,2,1\n", ["a.png", "b.png"])
    with pytest.raises(UsageError, match=r"1 of the 2 rows .* match no file, such as .*b\.pgn"):
        read_layout(path)
    assert "1 of the 2 rows match no file" in castgan("data", "split", path, "--out", tmp_path / "s.csv").err


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [("cast", "1", "no"), ("patient", "1", "2"), ("split", "train", "test"), ("labels", "a", "b"), ("age", "9", "10")],
)
def test_rows_that_contradict_each_other(tmp_path, column, first, second):
    both = write(tmp_path, f"image,{column}\na.png,{first}\nb.png,\n./a.png,{second}\n", ["a.png", "b.png"])
    with pytest.raises(UsageError, match=rf"a\.png twice, with {column}"):
        read_layout(both)
    apart = [write(tmp_path, f"image,{column}\na.png,{cell}\n", name=f"{cell}.csv") for cell in (first, second)]
    with pytest.raises(UsageError, match=rf"a\.png twice, with {column}"):
        Sources(tuple(apart)).read()


def test_rows_that_agree_count_once(castgan, tmp_path):
    text = "image,patient,cast,split\na.png,P1,,test\nb.png,P2,0,\na.png,p1,yes,\na.png,,,\n"
    path = write(tmp_path, text, ["a.png", "b.png"])
    for table in (read_layout(path), Sources((path, path)).read()):
        assert table[["patient", "cast", "split"]].values.tolist() == [["P1", "1", "test"], ["P2", "0", ""]]
    assert len(castgan("data", "check", path, "--no-decode", "--json", status=1).json["repeated_rows"]) == 2


def test_one_image_may_be_in_two_pairs(tmp_path):
    assert len(read_layout(write(tmp_path, "image,target\na.png,b.png\na.png,c.png\n", ["a.png"]))) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [("P01", "p01"), ("Zoé", "Zoe\u0301"), ("7", "7.0"), ("P2", "P2\u200b"), ("Li Na", "Li\u00a0 Na")],
)
def test_two_spellings_are_one_patient(tmp_path, first, second):
    leaky = write(tmp_path, f"image,patient,split\na.png,{first},train\nb.png,{second},test\n")
    plain = write(tmp_path, f"image,patient\na.png,{first}\n", name="plain.csv")
    for sources in (Sources((leaky,)), Sources((plain,), leaky)):
        with pytest.raises(UsageError, match="more than one part"):
            sources.read()
    split = write(tmp_path, f"patient,split\n{second},val\n", name="s.csv")
    assert Sources((plain,), split).read()["split"].tolist() == ["val"]


def test_patients_from_file_names_are_spelled_alike(tmp_path):
    path = write(tmp_path, "image,patient\nP01_a.png,\np01_b.png,ANONYMOUS\n007_a.png,\n7_a.png,\n")
    assert Sources((path,), patient_pattern="(.*)_").read()["patient"].tolist() == ["P01", "P01", "007", "7"]


def test_an_excluded_patient_cannot_also_train(tmp_path):
    with pytest.raises(UsageError, match="patient 1 is in more than one part"):
        Sources((write(tmp_path, "image,patient,split\na.png,1,excluded\nb.png,1,train\n"),)).read()


@pytest.mark.parametrize(("name", "message"), [("ANONYMOUS", "placeholder"), ("Doe^John", "only patients are Doe")])
def test_one_name_for_everyone_gives_no_split(castgan, tmp_path, name, message):
    files = [f"{number}.png" for number in range(20)]
    path = write(tmp_path, "image,patient\n" + "".join(f"{file},{name}\n" for file in files), files)
    assert message in " ".join(castgan("data", "split", path, "--out", tmp_path / "s.csv", status=2).err.split())
    assert not (tmp_path / "s.csv").exists()
    with pytest.raises(UsageError, match=message):
        with_three_parts(Sources((path,)).read())


def test_a_placeholder_can_be_split_by_image(tmp_path):
    path = write(tmp_path, "image,patient\na.png,Anonymous\nb.png,Anonymous\n", ["a.png", "b.png"])
    assert Sources((path,), split_by_image=True).read()["patient"].nunique() == 2


NAMES = "Muñoz Peña Núñez Ibáñez Müller Straße François Gonçalves Hélène Søren Åsa João Niccolò Þór".split()  # noqa: SIM905


def as_read_from_cp1252(folder, names):
    text = "image,patient\n" + "".join(f"{row}.png,{name}\n" for row, name in enumerate(names))
    return read_manifest(write(folder, text, encoding="cp1252"))["patient"].tolist()


@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4), st.integers(10, 40))
def test_western_names_as_excel_saves_them(tmp_path_factory, names, plain_rows):
    names = names + ["Smith"] * plain_rows
    assert as_read_from_cp1252(tmp_path_factory.mktemp("names"), names) == names


TOO_SHORT = pytest.mark.xfail(reason="in so little text, two accents in a row pass for another script")


@pytest.mark.parametrize("name", [pytest.param(name, marks=TOO_SHORT) if "ñe" in name else name for name in NAMES])
def test_a_western_name_in_a_table_of_one_row(tmp_path, name):
    assert as_read_from_cp1252(tmp_path, [name]) == [name]


def test_a_guessed_code_page_is_shown(tmp_path, capsys):
    path = write(tmp_path, "image,patient\na.png,Петрова Анна\n", encoding="cp1251")
    assert read_manifest(path)["patient"].tolist() == ["Петрова Анна"]
    assert "'Петрова'" in capsys.readouterr().err


def test_an_empty_flag_is_unknown():
    table = complete(pd.DataFrame({"image": list("abc"), "cast": ["1", "", "0"], "metal": ["1", "", "1"]}))
    known, _ = with_answers(table, "cast")
    assert [(image, *answers) for image, answers in known[["image", "answers"]].values] == [("a", 1), ("c", 0)]
    with pytest.raises(UsageError, match="metal is never 0"):
        with_answers(table, "metal")


def test_only_grazpedwris_own_empty_flags_are_no(tmp_path):
    text = "filestem,patient_id,fracture_visible,osteopenia,mine\na,1,TRUE,,\nb,2,,1,1\n"
    table = read_layout(write(tmp_path, text, name="dataset.csv"), with_absent=True)
    assert table[["fracture", "osteopenia", "cast", "mine"]].values.tolist() == [
        ["1", "0", "", ""],
        ["0", "1", "", "1"],
    ]
