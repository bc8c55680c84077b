import gc
import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from ..daemon.logs import set_up_logging
from ..errors import EarmarkError
from ..store import paths
from ..store.config.address import hide_from_process_list, looks_like_url
from ..store.config.settings import Config, find_config, load_config
from .options import config_option
from .progress import progress_bar


@click.command()
@config_option
@click.option(
    "--input",
    "source",
    metavar="FILE|URL|-",
    help="Hear this, not the config's inputs. A file plays in real time, and then the daemon exits. "
    "- is standard input, as 16 kHz mono s16le.",
)
@click.option("--daemonize", is_flag=True, help="Leave the terminal once the sockets are bound, and log to syslog.")
@click.option("--pid-file", type=click.Path(path_type=Path), help="With --daemonize. Default: in the runtime folder.")
def command(config_path: Path | None, source: str | None, daemonize: bool, pid_file: Path | None) -> None:
    """Listen and publish. SIGHUP reloads the config; SIGTERM and Ctrl-C stop."""
    if pid_file and not daemonize:
        raise click.UsageError("--pid-file needs --daemonize.")
    config = load_config(find_config(config_path))
    if source and looks_like_url(source):
        hide_from_process_list(source)
    elif source and source != "-":
        source = str(Path(source).absolute())
    if daemonize and "NOTIFY_SOCKET" not in os.environ:  # systemd would lose track of a detached process
        from ..daemon.detach import run_detached

        pid_file = (pid_file or paths.control_socket(config.path).with_suffix(".pid")).absolute()
        run_detached(partial(_serve_detached, config, source), pid_file, keep_stdin=source == "-")
        click.echo(f"earmark is running. Its process number is in {pid_file}")
    else:
        set_up_logging(to_syslog=False)
        _serve(config, source, lambda: None)
        os._exit(0)  # an enrolment may still be under way in a thread, which a tidy exit could crash


def _serve(config: Config, source: str | None, on_ready: Callable[[], None]) -> None:
    gc.set_threshold(50_000)  # importing Numba makes many objects and hardly any garbage
    from ..daemon.service import Service

    Service(config, source, partial(progress_bar, "Learning")).run(on_ready)


def _serve_detached(config: Config, source: str | None, on_ready: Callable[[], None]) -> None:
    set_up_logging(to_syslog=True)
    try:
        _serve(config, source, on_ready)
    except Exception as error:
        logging.getLogger("earmark").error(error, exc_info=not isinstance(error, EarmarkError))
        raise
