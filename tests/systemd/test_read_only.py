from pathlib import Path

import household
from rigs import needs
from rigs.running_daemon import RunningDaemon, free_endpoint

from earmark.clients import Event

ROOT = Path(__file__).parents[2]


def test_the_daemon_hears_from_a_read_only_install_with_no_home(tmp_path):
    """With no cache folder at all, which is less than the unit gives it."""
    needs.root()
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()})
    script = 'mount --bind -o ro "$0" "$0" && [ ! -w "$0" ] && export HOME="$0/nonexistent" && exec "$@"'
    prefix = [needs.program("unshare", apt="util-linux"), "--mount", "--propagation=private", "sh", "-c", script, ROOT]
    prefix += ["env", "--unset=XDG_CACHE_HOME", "--unset=XDG_CONFIG_HOME", "--unset=NUMBA_CACHE_DIR"]
    with RunningDaemon(home.config, "--input", "-", prefix=prefix) as daemon:
        daemon.feed(home.samples)
        daemon.expect(Event, name=home.events[0].name, state="start")
        assert daemon.finish() == 0
