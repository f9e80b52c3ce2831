"""The harness, on contenders that report made-up times."""

import sys

import numpy as np
import pytest

from benchmarks.harness import TOLERANCES, Contest, Peer, Timed, process, race, remote_peer, results
from benchmarks.harness.timing import time_ours, time_peers

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the harness needs POSIX signals")


def iterative(name, seconds_a_digit):
    return Peer(name, lambda tol: Timed(-np.log10(tol) * seconds_a_digit, 1 + tol / 2), TOLERANCES)


def row_of(*peers, title="work"):
    contest = Contest(lambda: Timed(1.0, 1.0), peers, objective=float)
    ours = time_ours(contest)
    finishes = list(time_peers(contest, ours, cap=100))
    return results.row(race(title, target=8)(row_of), ours, finishes, None)


def test_the_ratio_is_against_the_fastest_peer_that_reaches_the_optimum():
    sloppy = Peer("sloppy", lambda: Timed(0.1, 1.01))
    missing = Peer("missing", print, needs="no_such_library")
    row = row_of(iterative("slow", 3), sloppy, iterative("quick", 1), missing)
    assert "| quick 6 s (absent: missing) | **6.0×** | 8×, missed |" in row


def test_a_peer_with_a_better_optimum_is_reported():
    assert "objective is 1e-03 lower" in row_of(Peer("better", lambda: Timed(9.0, 0.999)))


def test_writing_one_row_keeps_the_others(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- results -->\n<!-- end of results -->\nafter\n")
    first, second = races = [race(title)(row_of) for title in ("first", "second")]
    for each, seconds in [(second, 1), (first, 2), (second, 3)]:
        results.write(page, races, each, row_of(iterative("peer", seconds), title=each.title))
    lines = page.read_text("utf-8").splitlines()
    assert [line.split(" | ")[2] for line in lines[4:6]] == ["peer 12 s", "peer 18 s"]
    assert (lines[0], lines[-1]) == ("before", "after")


def test_a_process_reports_its_own_peak_memory():
    timed = process(sys.executable, "-S", "-c", "print(len(b'x' * 50_000_000))")()
    assert timed.result == "50000000\n"
    assert 50e6 < timed.resident_bytes < 90e6


def test_a_remote_peer_exchanges_arrays(tmp_path, monkeypatch):
    monkeypatch.setenv("OTHER_PYTHON", sys.executable)
    script = tmp_path / "peer.py"
    script.write_text("def fit(tolerance, x): return {'scaled': x * tolerance}")
    peer = remote_peer("other", script, {"x": np.arange(3)})
    assert peer.run(0.5).result["scaled"].tolist() == [0, 0.5, 1]
