import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from logitry.atomic import check_writable, replacing

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes and pipes")


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")

    def write_half():
        with replacing(path) as draft:
            draft.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@on_posix
def test_a_link_stays_a_link_and_a_private_file_stays_private(tmp_path):
    real, link = tmp_path / "v1.json", tmp_path / "current.json"
    real.touch(0o600)
    link.symlink_to(real)
    with replacing(link) as draft:
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
        draft.write_text("new")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", 0o600)


@on_posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(pipe.read_text)
        with replacing(pipe) as draft:
            draft.write_text("rows")
    assert read.result() == "rows"
    assert pipe.is_fifo()


@pytest.mark.parametrize("name", ["absent/model.json", "."])
def test_an_error_names_the_path_that_was_given(tmp_path, name):
    with pytest.raises(OSError, match=r"directory|denied") as caught:
        check_writable(tmp_path / name)
    assert caught.value.filename == str(tmp_path / name)
