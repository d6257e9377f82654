"""The output folder, seen by a reader at every moment, and after every kind of failure."""

import errno
import fcntl
import json
import os
import shutil
import threading
from pathlib import Path

import pytest

import calmmm as cm
from calmmm.output import publishing
from calmmm.output.publishing import MANIFEST, claim

FILES = {"old": ("run.json", "roi.csv", "only_old.csv"), "new": ("run.json", "roi.csv", "new.csv")}


def write(folder, run, good=True, **options):
    with folder.publishing(good, **options) as staged:
        for name in FILES[run]:
            (staged / name).write_text(run)


def publish(out, run, **options):
    with claim(out) as folder:
        write(folder, run, **options)


def contents(folder):
    return {f.name: f.read_text() for f in folder.iterdir() if f.is_file() and f.name != MANIFEST}


def whole(run):
    return dict.fromkeys(FILES[run], run)


@pytest.fixture
def out(tmp_path):
    publish(tmp_path / "out", "old")
    return tmp_path / "out"


def test_a_failed_fit_leaves_the_last_good_one(out):
    publish(out, "new", good=False)
    assert (contents(out), contents(out / "last_good")) == (whole("new"), whole("old"))


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_kill_before_any_step_mixes_nothing_and_is_recovered_from(out, monkeypatch, can_swap):
    moments = []

    def photographed(step):
        def run(*arguments, **options):
            moments.append(shutil.copytree(out, out.with_name(f"moment {len(moments)}")))
            return step(*arguments, **options)

        return run

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink"):
            patch.setattr(os, name, photographed(getattr(os, name)))
        swap = publishing.exchange if can_swap else lambda *_: False
        patch.setattr(publishing, "exchange", photographed(swap))
        publish(out, "new")

    assert len(moments) > 10
    for moment in moments:
        good = moment / "last_good"
        if not can_swap and not good.exists():
            good = moment / "last_good.outgoing"
        assert contents(good) in (whole("old"), whole("new"))
        latest = contents(moment)
        assert len(set(latest.values())) <= 1
        assert "run.json" not in latest or latest == whole(latest["run.json"])
        publish(moment, "old", good=False)
        assert contents(moment) == whole("old")
        assert contents(moment / "last_good") in (whole("old"), whole("new"))
        assert [path.name for path in moment.glob("last_good*")] == ["last_good"]


def test_a_reader_never_finds_a_file_missing(out):
    publisher = threading.Thread(target=lambda: [publish(out, run) for run in ["new", "old"] * 30])
    publisher.start()
    seen = set()
    while publisher.is_alive():
        seen.add((out / "last_good" / "roi.csv").read_text())
    assert seen == {"old", "new"}


def test_a_full_disk_changes_nothing(out, monkeypatch):
    def full(source, target):
        Path(target).write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", full)
    with pytest.raises(OSError, match="No space"):
        publish(out, "new")
    assert contents(out) == contents(out / "last_good") == whole("old")
    assert not list(out.glob(".calmmm/staging*"))


def test_a_users_files_are_never_lost(out):
    mine = {"notes.txt": "mine", "new.csv": "also mine", "only_old.csv": "edited"}
    for folder in (out, out / "last_good"):
        (folder / "plans").mkdir()
        (folder / "plans" / "roi.csv").write_text("plan")
        for name, text in mine.items():
            (folder / name).write_text(text)
    publish(out, "new")
    for folder in (out, out / "last_good"):
        assert contents(folder) == mine | whole("new") | {"new.kept-1.csv": "also mine"}
        assert (folder / "plans" / "roi.csv").read_text() == "plan"


def test_an_input_is_not_displaced(out):
    (out / "new.csv").write_text("table")
    with pytest.raises(cm.InputError, match=r"would overwrite .*new\.csv"):
        publish(out, "new", inputs=[out / "new.csv"])
    assert contents(out) == whole("old") | {"new.csv": "table"}


def test_a_folder_without_a_manifest_is_taken_over(tmp_path):
    for folder in (tmp_path, tmp_path / "last_good"):
        folder.mkdir(exist_ok=True)
        (folder / "run.json").write_text(json.dumps({"data_hash": "0"}))
        for name in ("roi.csv", "experiments.csv", "weekly.csv"):
            (folder / name).write_text("earlier")
    publish(tmp_path, "new")
    for folder in (tmp_path, tmp_path / "last_good"):
        assert contents(folder) == whole("new") | {"weekly.csv": "earlier"}


def test_a_second_run_is_refused(out):
    with claim(out), pytest.raises(cm.InputError, match="Another run"):
        publish(out, "new")
    publish(out, "new")


def test_without_locks_only_the_later_run_publishes(out, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with claim(out) as earlier:
        publish(out, "new")
        with pytest.raises(cm.InputError, match="A later run"):
            write(earlier, "old")
    assert contents(out) == contents(out / "last_good") == whole("new")


def test_a_linked_last_good_is_refused(tmp_path):
    (tmp_path / "last_good").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(cm.InputError, match="is a link"):
        publish(tmp_path, "new")
