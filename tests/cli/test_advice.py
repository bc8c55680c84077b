"""Every command that a message or the manual tells a user to run is one that earmark has."""

import re
from pathlib import Path

import click

from earmark.cli.main import cli

ROOT = Path(__file__).parents[2]
TEXTS = "*.md", "install.sh", "docs/*.md", *(f"{top}/**/*.py" for top in ("cli", "clients", "daemon", "store"))
# In backticks, at the start of a line of a code block, or at the end of a sentence that leads up to it.
COMMAND = re.compile(r"`earmark ([^`\n]+)`|: +earmark ([a-z][^\n]*?)\.?\"\)*$|^earmark (.+)  #", re.MULTILINE)


def fault_of(words):
    command, context = cli, click.Context(cli)
    while words and isinstance(command, click.Group) and not words[0].startswith("-"):
        if not (command := command.get_command(context, words.pop(0))):
            return "no such command"
    options = {name for param in command.get_params(context) for name in (*param.opts, *param.secondary_opts)}
    if any(word.startswith("--") and word.partition("=")[0] not in options for word in words):
        return "no such option"
    first = next((param for param in command.params if isinstance(param, click.Argument)), None)
    if words and first and isinstance(first.type, click.Choice) and not words[0].startswith("-"):
        return None if words[0] in (*first.type.choices, "{kind}") else "no such choice"
    return None


def test_advised_commands_exist():
    texts = (path.read_text() for pattern in TEXTS for path in ROOT.glob(pattern))
    commands = {"".join(groups) for text in texts for groups in COMMAND.findall(text)}
    assert len(commands) > 50
    assert {line: fault for line in commands if (fault := fault_of(re.findall(r"[^\s,]+", line)))} == {}


def test_a_command_that_lacks_its_kind_is_a_fault():
    assert fault_of(["record", "kettle"]) == "no such choice"
