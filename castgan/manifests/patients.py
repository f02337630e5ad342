"""When two spellings are one patient, and when a name is no patient at all."""

import re
import unicodedata

import pandas as pd

PLACEHOLDER = re.compile(r"anon|anonym|anonymous|anonymi[sz]ed|unknown|removed|none|null|nan|#?n/a|[-?]*")
WHOLE_NUMBER_AS_FLOAT = re.compile(r"^(\d+)\.0$")


def patient_key(name: str) -> str:
    """The same for `P01` and `p01`, and for `7` and the `7.0` that pandas writes. Empty for a placeholder."""
    visible = "".join(letter for letter in name if letter.isprintable() or letter.isspace())
    key = " ".join(unicodedata.normalize("NFKC", visible).casefold().split())
    return "" if PLACEHOLDER.fullmatch(key) else WHOLE_NUMBER_AS_FLOAT.sub(r"\1", key)


def spelled_once(patients: pd.Series) -> pd.Series:
    """Each patient under the first of their spellings in the alphabet, so that the order of rows changes nothing."""
    spellings = {"": ""}
    for name in sorted(patients.unique()):
        spellings.setdefault(patient_key(name), name)
    return patients.map({name: spellings[patient_key(name)] for name in patients.unique()}).astype(str)
