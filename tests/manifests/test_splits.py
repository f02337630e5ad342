from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from castgan.errors import UsageError
from castgan.manifests.manifest import complete
from castgan.manifests.sampling import Order, matching_weights
from castgan.manifests.sources import Sources
from castgan.manifests.splits import draw_split, hold_out_validation, recorded_split

RECORDED = Path(__file__).parents[2] / "experiments" / "split.csv"


def cohort(seed, images=600):
    random = np.random.default_rng(seed)
    cast = random.random(images) < 0.2
    fracture = random.random(images) < np.where(cast, 0.96, 0.55)
    columns = {"patient": random.integers(300, size=images), "cast": cast * 1, "fracture": fracture * 1}
    return complete(pd.DataFrame(columns | {"image": range(images), "projection": random.integers(1, 3, images)}))


@given(st.integers(0, 1000))
def test_patients_stay_whole_and_get_their_shares(seed):
    table = cohort(seed)
    table["split"] = draw_split(table, (70, 15, 15), seed, cast_shares=(40, 15, 45))
    patients = table.groupby("patient").agg(parts=("split", "nunique"), part=("split", "first"), cast=("cast", "max"))
    assert patients["parts"].max() == 1
    shares = (patients["part"] == "test").groupby(patients["cast"]).mean()
    np.testing.assert_allclose(shares, [0.15, 0.45], atol=0.015)


def test_the_order_of_rows_does_not_change_a_split():
    table = cohort(0)
    assert draw_split(table[::-1], (8, 1, 1), 3).sort_index().equals(draw_split(table, (8, 1, 1), 3))


def test_a_row_without_a_part_follows_its_patient():
    table = complete(pd.DataFrame({"image": list("abc"), "patient": list("112"), "split": ["test", "", ""]}))
    assert hold_out_validation(table, 0)["split"].tolist() == ["test", "test", "train"]


def test_splitting_by_image_must_be_asked_for(castgan, pairs, tmp_path):
    command = "data", "split", "--data", pairs / "cast", "--out", tmp_path / "split.csv", "--json"
    assert "--split-by-image" in castgan(*command, status=2).err
    assert sum(part["patients"] for part in castgan(*command, "--split-by-image").json) == 12
    assert "--overwrite" in castgan(*command, "--split-by-image", status=2).err
    assert (
        sum(part["patients"] for part in castgan(*command, "--overwrite", "--patient-pattern", r"^(\d\d\d)").json) == 2
    )


def test_a_leak_is_refused(tmp_path):
    (tmp_path / "m.csv").write_text("image,patient,split\na.png,7,train\nb.png,7,test\n")
    with pytest.raises(UsageError, match="patient 7 is in more than one part"):
        Sources((tmp_path / "m.csv",)).read()


def test_the_recorded_split_is_the_one_that_the_docs_draw(shared):
    table = Sources((shared / "grazpedwri", shared / "fracatlas")).read()
    recorded = recorded_split(table, RECORDED).replace("excluded", "test")
    assert recorded.tolist() == draw_split(table, (70, 15, 15), 42, (40, 15, 45)).tolist()


def test_an_excluded_patient_is_in_no_part(pairs, tmp_path):
    parts = ["excluded", "Excluded "] + ["test"] * 3 + ["train"] * 7
    pd.DataFrame({"patient": range(12), "split": parts}).to_csv(tmp_path / "split.csv", index=False)
    table = Sources((pairs,), tmp_path / "split.csv").read()
    assert table[["patient", "split"]].values.tolist() == [[str(number), parts[number]] for number in range(2, 12)]


def test_drawn_clean_images_have_the_casts_mix():
    table = cohort(1)
    casts, clean = table[table["cast"] == "1"], table[table["cast"] == "0"]
    order = Order(matching_weights(clean, casts, np.ones(len(casts))), (0,))
    drawn = clean.iloc[[order[draw] for draw in range(5000)]]
    assert (clean["fracture"] == "1").mean() < 0.6
    for column in ("fracture", "projection"):
        assert (drawn[column] == "1").mean() == pytest.approx((casts[column] == "1").mean(), abs=0.02)


def test_an_epoch_shows_each_row_once_in_a_new_order():
    order = Order(np.ones(50), (0,))
    first, second = ([order[draw] for draw in range(start, start + 50)] for start in (0, 50))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(50))


def test_split_by_image_keeps_a_pair_with_its_source(pairs, tmp_path):
    (tmp_path / "m.csv").write_text(f"image,target\n{pairs}/cast/0005.png,{pairs}/clean/0005.png\n")
    patients = Sources((tmp_path / "m.csv", pairs / "clean"), split_by_image=True).read()["patient"]
    assert np.flatnonzero(patients == patients[0]).tolist() == [0, 6]
