import io
import threading

from rich.console import Console

from castgan import progress


def test_without_a_terminal_progress_comes_as_plain_lines(monkeypatch):
    has_printed = threading.Event()

    class Log(io.StringIO):
        def write(self, text):
            super().write(text)
            if "3/10" in text:
                has_printed.set()

    monkeypatch.setattr(progress, "console", Console(file=(log := Log()), markup=False, force_terminal=False))
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.01)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.01)
    with progress.progress_bar() as bar:
        bar.add_task("[left] steps", total=10, completed=3)
        assert has_printed.wait(30)
    assert set(log.getvalue().splitlines()) == {"[left] steps: 3/10"}


def test_short_work_prints_nothing(capsys):
    assert list(progress.tracked(range(3))) == [0, 1, 2]
    assert capsys.readouterr().err == ""


def test_a_log_sees_items_counted_as_they_are_done(monkeypatch):
    monkeypatch.setattr(progress, "console", Console(file=io.StringIO(), force_terminal=False))
    bar = progress.progress_bar()
    monkeypatch.setattr(progress, "progress_bar", lambda: bar)
    counts = [(task.completed, task.total) for _ in progress.tracked("abc") for task in bar.tasks]
    assert counts == [(0, 3), (1, 3), (2, 3)]
