"""Reading YAML settings so that every mistake is reported with its file, its line and a remedy.

Values stay text until a setting asks for a number or a flag, so `on`, `no` and `1` are names like any other.
No error quotes a URL or the rest of its line, and a URL is refused wherever none belongs: it may hold a password.
"""

import math
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import yaml

from ...errors import ConfigError
from .. import paths
from .values import find_name

MAX_BYTES = 256 * 1024
MAX_DEPTH = 16
MAX_LIST_ENTRIES = 1000

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NO_BREAK_SPACE = "the line holds a no-break space, as pasted from a page. Retype its spaces."
_ONE_VALUE = "expected one value. If it holds brackets, or a colon and a space, put it in single quotes."
_MISPLACED_URL = "a URL does not belong here. A camera's goes after `url: `, with a space after the colon."
_IN_CURLY_QUOTES = re.compile(r"\A[“‘„](.*)[”’“]\Z")
_URL = re.compile(r"(?<!tcp)(?<!ipc)://")
_URL_OR_LOGIN = re.compile(r"(?<!tcp)(?<!ipc):(/|\S*@)")
T = TypeVar("T")


class _ShallowLoader(yaml.BaseLoader):
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.depth == MAX_DEPTH:
            raise yaml.MarkedYAMLError(
                problem=f"it is nested over {MAX_DEPTH} levels deep", problem_mark=self.peek_event().start_mark
            )
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def read_settings(text: str | bytes, file: Path) -> "Setting":
    if len(text.encode() if isinstance(text, str) else text) > MAX_BYTES:
        raise ConfigError(f"{file} is over the limit of {MAX_BYTES // 1024} KiB. List folders, not single recordings.")
    try:
        return Setting(yaml.compose(text, _ShallowLoader), file, name="", line=1)
    except yaml.reader.ReaderError as error:
        line = len(text[: error.position + 1].splitlines())
        raise ConfigError(f"{file}, line {line}: this is not plain UTF-8 text. Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        raise ConfigError(f"{file}, {_explain(error)}") from None


def _explain(error: yaml.MarkedYAMLError) -> str:
    """PyYAML's own message quotes the line, which may hold a camera's password."""
    problem, context = str(error.problem), str(error.context)
    mark: Any = error.problem_mark
    if "'\\t'" in problem:
        return f"line {mark.line + 1}: YAML does not allow a tab here. Use spaces."
    if "\xa0" in mark.buffer:
        line = mark.buffer.count("\n", 0, mark.buffer.index("\xa0")) + 1
        return f"line {line}: {_NO_BREAK_SPACE}"
    if _may_hold_secret(mark):
        problem = re.sub(r""" ?(['"]).*\1""", "", problem)
    if "'`'" in str(error.problem):
        remedy = "Remove the backticks."
    elif "alias" in problem + context or "cannot start any token" in problem or "escape" in problem:
        remedy = "Put the value in single quotes."
    elif "flow" in context:
        mark, remedy = error.context_mark or mark, "Close the [ or {, and put values with : ? [ or ] in single quotes."
    elif "quoted scalar" in context:
        mark, remedy = error.context_mark, "Close the quotes."
    elif "simple key" in context:
        mark, remedy = error.context_mark, "Write `key: value`, with a space after the colon."
    elif "single document" in context:
        problem, remedy = "a second document starts here", "Remove the `---`."
    else:
        remedy = "Check the indentation, and the colon and space after each key, here and on the line above."
    return f"line {mark.line + 1}: not valid YAML: {problem}. {remedy}"


def _may_hold_secret(mark: Any, before: float = math.inf) -> bool:
    """Whether a URL or a login begins on the mark's line, before this place in the text."""
    start, end = mark.buffer.rfind("\n", 0, mark.pointer) + 1, mark.buffer.find("\n", mark.pointer)
    found = _URL_OR_LOGIN.search(mark.buffer, start, end if end >= 0 else len(mark.buffer))
    return found is not None and found.start() < before


class Setting:
    """One value of the config, perhaps left out, and where it stands."""

    def __init__(self, node: yaml.Node | None, file: Path, name: str, line: int) -> None:
        is_null = isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")
        self._node = None if is_null else node
        self.file, self.name, self.line = file, name, line
        self.key = self  # in a mapping, the key before it

    def __bool__(self) -> bool:
        return self._node is not None

    @property
    def is_list(self) -> bool:
        return isinstance(self._node, yaml.SequenceNode)

    def fail(self, problem: str) -> NoReturn:
        node: Any = self._node
        if isinstance(self._node, yaml.ScalarNode) and _may_hold_secret(node.start_mark, node.end_mark.pointer):
            problem = problem.replace(repr(node.value.strip()), "(not shown)")
        raise ConfigError(f"{self.file}, line {self.line}: {self.name + ': ' if self.name else ''}{problem}")

    def entries(self, example: str) -> dict[str, "Setting"]:
        """A mapping with keys of the user's choice."""
        if self._node is None:
            return {}
        if not isinstance(self._node, yaml.MappingNode):
            self.fail(f"expected `key: value` lines, such as `{example}`, with a space after the colon.")
        found: dict[str, Setting] = {}
        for key, value in self._node.value:
            here = self._at(key)
            if not isinstance(key, yaml.ScalarNode):
                here.fail("a key must be plain text. Remove the brackets.")
            if "\xa0" in key.value:
                here.fail(_NO_BREAK_SPACE)
            if _URL.search(key.value):
                here.fail(_MISPLACED_URL)
            if key.value in found:
                here.fail(f"{key.value!r} is already on line {found[key.value].line}. Merge the two, or remove one.")
            found[key.value] = Setting(value, self.file, f"{self.name}.{key.value}".lstrip("."), here.line)
            found[key.value].key = here
        return found

    def named(
        self, check: Callable[[str], str], example: str, taken: dict[str, "Setting"], limit: int
    ) -> dict[str, "Setting"]:
        """A mapping whose keys are names, unique ignoring case. Adds each to `taken`, which `limit` bounds."""
        named = {}
        for key, setting in self.entries(example).items():
            try:
                name = check(key)
            except ValueError as error:
                setting.key.fail(str(error))
            if (twin := taken.setdefault(name.casefold(), setting)) is not setting:
                setting.fail(f"the name is taken by {twin.name} on line {twin.line}, ignoring case. Rename one.")
            if len(taken) > limit:
                setting.fail(f"there are more than the limit of {limit}. Remove some.")
            named[name] = setting
        return named

    def section(self, *keys: str) -> dict[str, "Setting"]:
        """A mapping with exactly these keys; those left out are false."""
        found = self.entries(example=f"{keys[0]}: ...")
        for key, setting in found.items():
            if key not in keys:
                allowed = f"Check its indentation: the keys allowed here are {', '.join(keys)}."
                setting.key.fail(f"unknown key {key.strip()!r}. {_suggestion(key, keys) or allowed}")
        return {
            key: found.get(key, Setting(None, self.file, f"{self.name}.{key}".lstrip("."), self.line)) for key in keys
        }

    def items(self) -> list["Setting"]:
        """A list; a bare value is a list of one."""
        if not isinstance(self._node, yaml.SequenceNode):
            return [self] if self else []
        if len(self._node.value) > MAX_LIST_ENTRIES:
            self.fail(f"the list is over the limit of {MAX_LIST_ENTRIES} entries. Name a folder instead.")
        return [item for item in map(self._at, self._node.value) if item]

    def choices(self, names: Collection[str], what: str) -> tuple[str, ...]:
        """A list of some of these names, each in its own spelling."""
        chosen = []
        for item in self.items():
            if not (name := find_name(item.text(), names)):
                remedy = _suggestion(item.text(), names) or f"Choose from: {', '.join(list(names)[:20])}."
                item.fail(f"there is no {what} named {item.text()!r}. {remedy}")
            chosen.append(name)
        return tuple(dict.fromkeys(chosen))

    def words(self) -> list[str]:
        """A list of texts exactly as written, such as a program's arguments."""
        nodes = self._node.value if isinstance(self._node, yaml.SequenceNode) else [self._node] if self._node else []
        words = []
        for node in nodes:
            if not isinstance(node, yaml.ScalarNode) or "\0" in node.value:
                self._at(node).fail(_ONE_VALUE)
            words.append(_as_meant(node))
        return words

    def text(self, may_be_url: bool = False) -> str:
        if self._node is None:
            return ""
        if not isinstance(self._node, yaml.ScalarNode):
            self.fail(_ONE_VALUE)
        value = _as_meant(self._node).strip()
        if not value or "\0" in value or "\n" in value:
            self.fail("expected one line of text. Give a value, or remove the line.")
        if not may_be_url and _URL.search(value):
            self.fail(_MISPLACED_URL)
        return value

    def parsed(self, parse: Callable[[str], T], default: T, may_be_url: bool = False) -> T:
        """`parse` raises ValueError with the cause and the remedy."""
        try:
            return parse(self.text(may_be_url)) if self else default
        except ValueError as error:
            self.fail(str(error))

    def number(self, default: float, low: float, high: float) -> float:
        if not self:
            return default
        try:
            if low <= (value := float(self.text())) <= high:
                return value
        except ValueError:
            pass
        self.fail(f"expected a number from {low:g} to {high:g}, not {self.text()!r}. Use a decimal point and no unit.")

    def flag(self, default: bool) -> bool:
        value = _FLAGS.get(self.text().lower()) if self else default
        if value is None:
            self.fail(f"expected true or false, not {self.text()!r}.")
        return value

    def path(self) -> Path:
        return paths.beside(self.file, self.text())

    def paths(self) -> tuple[Path, ...]:
        return tuple(item.path() for item in self.items())

    def _at(self, node: yaml.Node) -> "Setting":
        return Setting(node, self.file, self.name, node.start_mark.line + 1)


def _suggestion(text: str, known: Collection[str]) -> str | None:
    import difflib

    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(text.lower(), by_lower, n=1)
    return f"Did you mean {by_lower[close[0]]!r}?" if close else None


def _as_meant(node: yaml.ScalarNode) -> str:
    """YAML takes curly quotes and no-break spaces, as pasted from a page, for part of an unquoted value."""
    return node.value if node.style else _IN_CURLY_QUOTES.sub(r"\1", node.value.strip())
