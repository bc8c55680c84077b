import pytest

from earmark.daemon.pid_file import PidFile


@pytest.mark.parametrize(("folder_mode", "group_may_write"), [(0o2770, True), (0o755, False)])
def test_the_group_can_take_over_a_lock_only_in_a_shared_folder(tmp_path, folder_mode, group_may_write):
    tmp_path.chmod(folder_mode)
    with PidFile(tmp_path / "lock") as held:
        assert bool(held.path.stat().st_mode & 0o020) == group_may_write
