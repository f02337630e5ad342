import csv
import io
import shutil
import subprocess

import numpy as np
import pytest

from castgan.reports import figures
from castgan.reports.exports import as_csv, as_latex
from castgan.reports.page import Report, Section
from castgan.reports.publishing import publish, read_report
from castgan.reports.references import REFERENCES, cited_in
from castgan.reports.sentences import findings
from castgan.reports.tables import corrected_p, with_interval

NAMES = ["=1+1", "+A1", "-A1", "@SUM(A1)", "[50%] & a_b #1", "*$x^2$ {y}", r"\input{x} ~ <a|b>", "a--b"]


def contrast(verdict, p_holm=0.01, first="a", is_bound=False):
    found = {"first": first, "second": "b", "difference": 0.1, "ci": [0.05, 0.2], "verdict": verdict}
    return found | {"p_holm": p_holm, "p_is_bound": is_bound}


def test_a_spreadsheet_gets_numbers_as_numbers_and_names_as_text():
    table = [["Name", "Gain", "Count"], *([name, with_interval(0.12345, [-0.5, 0.5], "+.1f"), "-3"] for name in NAMES)]
    table.append(['Muñoz, "Jr"', with_interval(1, None), "+4"])
    header, *rows = csv.reader(io.StringIO(as_csv(table).decode("utf-8-sig")))
    assert header == ["Name", "Gain", "Gain, from", "Gain, to", "Count"]
    assert [row[0] for row in rows[:5]] == ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", NAMES[4]]
    assert (rows[0][1:], rows[-1]) == (["0.12345", "-0.5", "0.5", "-3"], ['Muñoz, "Jr"', "1", "", "", "+4"])


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and poppler")
def test_latex_sets_names_as_they_were_typed(tmp_path):
    (tmp_path / "table.tex").write_bytes(as_latex([["Name", "p"], *([name, "< 0.01"] for name in NAMES)], "“50%”"))
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{table}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "paper.pdf", "-"], text=True)
    for words in ("“50%”", "=1+1", "[50%] & a", "#1", "*$x", "{y}", r"\input{x}", "<a|b>", "a--b", "< 0.01"):
        assert words in text


def test_latexs_own_characters_are_escaped():
    assert r"{[}50\%] \& a\_b \#1 & \textbackslash{}input\{x\}" in as_latex([[NAMES[4], NAMES[6]]], "").decode()


@pytest.mark.parametrize(
    ("p", "is_bound", "shown"), [(0.0015, True, "< 0.002"), (0.00999, True, "< 0.01"), (0.0497, False, "0.0497")]
)
def test_a_bound_is_rounded_up_and_no_p_across_the_threshold(p, is_bound, shown):
    assert corrected_p(contrast("higher", p, is_bound=is_bound)) == shown


def test_the_answer_knows_which_way_is_better():
    assert findings({"mse": [contrast("higher")]}) == ["“b” is worse than “a”: MSE +0.1 (+0.05 to +0.2), p = 0.01."]
    assert "is better" in findings({"ssim": [contrast("higher")], "mse": [contrast("no difference shown")]})[0]
    assert "worse by another" in findings({"ssim": [contrast("higher")], "mse": [contrast("higher")]})[0]
    withheld = [contrast("too few patients", None, first) for first in "xyz"]
    assert findings({"ssim": [*withheld, contrast(None)]}) == [
        "For all 3 primary pairs, there are too few patients to tell."
    ]


def test_a_report_reads_back_and_leaves_no_stale_file(tmp_path):
    figure = figures.curves({r"$\nonsense$": {"_mine": (np.arange(2), np.arange(2))}}, "x", "y")
    sections = [
        Section("../One <b>", "", [["Score"], [with_interval(0.5, [0.4, 0.6])]], figure),
        Section("Two", "", [["x"]]),
    ]
    report = Report("Title", ["Yes."], {"Data": "<i>"}, sections, ["After Holm 1979."], cited_in(["After Holm 1979."]))
    publish(tmp_path, report)
    again = read_report(tmp_path)
    assert (again, again.sections[0].table[1][0].numbers) == (report, (0.5, 0.4, 0.6))
    assert (tmp_path / "methods.txt").read_text() == f"After Holm 1979.\n\n{REFERENCES['Holm 1979']}\n"
    assert not any(tag in (tmp_path / "report.html").read_text() for tag in ("<b>", "<i>"))
    (tmp_path / "tables" / "mine.csv").touch()
    publish(tmp_path, Report("Title", [], {}, sections[1:], [], []))
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["01-two.csv", "01-two.tex", "mine.csv"]
