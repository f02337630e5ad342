"""Count a data set, and find what would spoil an experiment on it."""

from pathlib import Path

import pandas as pd

from castgan.errors import UsageError
from castgan.manifests.labels import read_boxes
from castgan.manifests.layouts import absent_images
from castgan.manifests.rows import survey
from castgan.manifests.splits import in_several_parts


def counts(table: pd.DataFrame) -> pd.DataFrame:
    flags = {f"{name}s": table[name] == "1" for name in ("cast", "fracture")}
    groups = table.assign(**flags).groupby(["source", "split"], as_index=False)
    return groups.agg(
        patients=("patient", lambda patients: patients[patients != ""].nunique()),
        images=("image", "size"),
        **{name: (name, "sum") for name in flags},
    )


def faults(table: pd.DataFrame, decode: bool) -> dict[str, list[str]]:
    present = ~table["image"].isin(absent_images(table))
    found = {
        "missing_images": table["image"][~present].tolist(),
        "repeated_rows": table["image"][table["image"].duplicated()].tolist(),
        "bad_labels": [fault for row in table.to_dict("records") if (fault := _label_fault(row))],
        "patients_in_several_parts": in_several_parts(table, "patient"),
    }
    if decode:
        surveyed = survey(table[present])
        readable = surveyed[surveyed["fault"] == ""]
        copies = readable["fingerprints"].isin(in_several_parts(readable, "fingerprints"))
        found["damaged_images"] = [fault for fault in surveyed["fault"] if fault]
        found["copies_in_several_parts"] = readable["image"][copies].tolist()
    return found


def _label_fault(row: dict) -> str:
    if not row["labels"]:
        return ""
    try:
        boxes = read_boxes(Path(row["labels"]))
    except UsageError as error:
        return str(error)
    return f"{row['labels']}: a box has no area" if (boxes[:, 2:4] <= boxes[:, :2]).any() else ""
