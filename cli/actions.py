import signal
import sys
import threading
import time
from pathlib import Path

import click

from ..clients.actions import phone
from ..clients.actions.conditions import Condition
from ..clients.actions.content import TRIAL, shown_name
from ..clients.actions.service import ActionService
from ..clients.actions.targets import describe, message_problems, targets_of
from ..daemon.logs import set_up_logging
from ..errors import ConfigError, EarmarkError
from ..store.config.settings import Config, find_config, load_config
from ..store.config.values import find_name
from ..store.paths import SYSTEM_CONFIG
from .options import config_option

_SANDBOX = (
    f"The program ran as you. In the service it runs as earmark, and can write only in {SYSTEM_CONFIG.parent} "
    "and a private /tmp. To allow more: sudo systemctl edit earmark-actions"
)


@click.command()
@config_option
@click.option("--try", "name", metavar="NAME", help="Carry out the actions for this event, scene or `deaf` now, once.")
def command(config_path: Path | None, name: str | None) -> None:
    """Carry out the config's `actions:` as the daemon hears things. Changes to the config apply at once."""
    if name is not None:
        sys.exit(0 if _try(load_config(find_config(config_path)), name) else 1)
    service = ActionService(find_config(config_path))
    set_up_logging(to_syslog=False)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: service.stop())
    service.run()


def _try(config: Config, text: str) -> bool:
    actions = config.actions + phone.actions(config)
    names = {shown_name(name): name for action in actions for name in action.when}
    if not (found := find_name(text, names)):
        remedy = f"Try one of: {', '.join(names)}." if names else "Add one under `actions:`."
        raise ConfigError(f"No action in {config.path} is for {text!r}. {remedy}")
    all_worked = True
    for action in (action for action in actions if names[found] in action.when):
        input_name = next(iter(action.inputs or config.inputs))
        condition = Condition(name=names[found], input=input_name, time=time.time(), confidence=1.0, run=TRIAL)
        for problem in message_problems(action):
            click.echo(problem, err=True)
            all_worked = False
        for target in targets_of(action):
            try:
                target.perform(config, action, condition, threading.Event())
                click.echo(describe(action, target.title, "done."))
            except EarmarkError as error:
                click.echo(describe(action, target.title, str(error)), err=True)
                all_worked = False
        if action.run and config.path.resolve() == SYSTEM_CONFIG.resolve():
            click.echo(_SANDBOX, err=True)
    return all_worked
