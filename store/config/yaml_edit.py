"""Change, remove or rename one entry of a YAML document, and leave every other character as it was typed.

Loading and dumping would lose comments and layout, so the parser only says where things are, and the text is spliced.
"""

import copy
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import yaml

Value = str | float | list[Any] | dict[str, Any]
Keys = Sequence[Any]  # from the top down: the keys of mappings, and the indices of lists

_NULLS = ("", "~", "null")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_NEXT_COMMA = re.compile(r"(?:\s|#[^\r\n]*+)*+(,[ \t]*)")


class UneditableError(Exception):
    """The value cannot be changed alone, as when an alias repeats it elsewhere."""


def value_at(text: str, keys: Keys) -> Any:
    """What the document holds under these nested keys, with every scalar as text; None if nothing."""
    return values_at(text, [keys])[0]


def values_at(text: str, places: Iterable[Keys]) -> list[Any]:
    data = _data(_compose(text))
    return [reduce(_child, keys, data) for keys in places]


def with_value(text: str, keys: Keys, value: Value) -> str:
    """The document with `value` under these nested keys, which are added where they are missing."""
    data = value_at(text, [])
    wanted, old = _replaced(data, keys, _data(_compose(_inline(value)))), reduce(_child, keys, data)
    if isinstance(old, list) and isinstance(value, list):
        # Items are added and then removed, so that those that stay keep their place and their comments.
        added = [item for item in value if item not in old]
        if added and len(old) + len(added) > len(value):
            text = with_value(text, keys, old + added)
    if old and isinstance(old, dict) and isinstance(value, dict) and old.keys() <= value.keys():
        for key in (key for key in old if value[key] != old[key]):
            text = with_value(text, [*keys, key], value[key])
        new = {key: value[key] for key in value if key not in old}
        return _verified(_Splicer(text).set(keys, new, is_addition=True) if new else text, wanted)
    return _verified(_Splicer(text).set(keys, value), wanted)


def with_values(text: str, values: Mapping[tuple[str, ...], Value]) -> str:
    """As `with_value` for each, but all the new keys of one mapping take a single splice."""
    data = value_at(text, [])
    for keys, value in values.items():
        data = _replaced(data, keys, value)
    for section in dict.fromkeys(keys[0] for keys in values):
        text = with_value(text, [section], data[section])
    return text


def without_key(text: str, keys: Sequence[str]) -> str:
    """The document without the entry under these nested keys. Only the comments on its own lines go with it."""
    others = {key: value for key, value in value_at(text, keys[:-1]).items() if key != keys[-1]}
    mapping, key, node = _entry(text, keys)
    wanted = _replaced(value_at(text, []), keys[:-1], others or (None if _is_block(mapping) else {}))
    return _verified(_Splicer(text).remove_entry(mapping, key, node), wanted)


def with_renamed_key(text: str, keys: Sequence[str], name: str) -> str:
    renamed = {name if key == keys[-1] else key: value for key, value in value_at(text, keys[:-1]).items()}
    _, key, _ = _entry(text, keys)
    edited = text[: key.start_mark.index] + _inline(name) + text[key.end_mark.index :]
    return _verified(edited, _replaced(value_at(text, []), keys[:-1], renamed))


def _verified(edited: str, wanted: Any) -> str:
    with suppress(yaml.YAMLError):
        if _data(_compose(edited)) == wanted:
            return edited
    raise UneditableError


def _entry(text: str, keys: Sequence[str]) -> tuple[yaml.Node, yaml.Node, yaml.Node]:
    """The mapping that holds the last key, that key, and its value."""
    node: Any = _compose(text)
    for name in keys:
        mapping = node
        key, node = next(pair for pair in mapping.value if _key(pair[0]) == name)
    return mapping, key, node


class _Loader(yaml.BaseLoader):
    """Gives an alias its own place in the text, where PyYAML gives it the anchor's."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            node = copy.copy(node)
            node.start_mark, node.end_mark, node.tag = event.start_mark, event.end_mark, "alias"
        return node


def _compose(text: str) -> yaml.Node | None:
    return yaml.compose(text, _Loader)


def _key(node: yaml.Node) -> str:
    return unicodedata.normalize("NFC", node.value)


def _data(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {_key(key): _data(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_data(item) for item in node.value]
    return node.value if isinstance(node, yaml.ScalarNode) and (node.style or node.value not in _NULLS) else None


def _child(data: Any, key: Any) -> Any:
    return data[key] if isinstance(data, list) else (data or {}).get(key)


def _replaced(data: Any, keys: Keys, value: Any) -> Any:
    if not keys:
        return value
    replaced = copy.copy(data or {})
    replaced[keys[0]] = _replaced(_child(data, keys[0]), keys[1:], value)
    return replaced


def _inline(value: Value) -> str:
    """A value on one line, quoted wherever YAML would read it as something else."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=2**30, sort_keys=False)[1:-2]


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style and node.tag != "alias"


def _end(node: yaml.Node) -> int:
    """Just past the node's last character. A block's own end mark lies beyond the comments that follow it."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return node.end_mark.index


class _Splicer:
    def __init__(self, text: str) -> None:
        root = _compose(text)
        self._text, self._root = text, root
        self._newline = match.group() if (match := _LINE_BREAK.search(text)) else "\n"
        sections = [value for _, value in root.value] if isinstance(root, yaml.MappingNode) else []
        indents = [_column(section) for section in sections if _is_block(section) and section.id == "mapping"]
        self._step = max(indents[0] - _column(root), 1) if root and indents else 2

    def set(self, keys: Keys, value: Any, is_addition: bool = False) -> str:
        """An addition's value is entries to add to the mapping that is there."""
        if not isinstance(self._root, yaml.MappingNode):
            return self._append_section(_replaced(None, keys, value), 0)
        parent: Any = self._root
        while keys:
            if isinstance(parent, yaml.SequenceNode):
                key = node = parent.value[keys[0]]
            elif found := next((pair for pair in parent.value if _key(pair[0]) == keys[0]), None):
                key, node = found
            else:
                break
            keys = keys[1:]
            if not (
                (keys or is_addition) and isinstance(node, yaml.CollectionNode) and node.value and node.tag != "alias"
            ):
                data = _data(node)
                whole = reduce(_child, keys, data) | value if is_addition else value
                return self._change(parent, key, node, _replaced(data, keys, whole))
            parent = node
        return self._add_key(parent, _replaced(None, keys, value))

    def remove_entry(self, mapping: yaml.Node, key: yaml.Node, node: yaml.Node) -> str:
        if _is_block(mapping):
            self._cut(key.start_mark.index, self._line_end(len(self._text[: _end(node)].rstrip())))
        else:
            self._cut_from_flow(key.start_mark.index, _end(node))
        return self._text

    def _add_key(self, mapping: yaml.MappingNode, entry: dict[str, Any]) -> str:
        if not _is_block(mapping):
            return self._add_to_flow(mapping, _inline(entry)[1:-1])
        if mapping is self._root:
            return self._append_section(entry, _column(mapping))
        return self._add_lines(_end(mapping), self._lines(entry, _column(mapping)))

    def _change(self, parent: yaml.Node, key: yaml.Node, node: yaml.Node, value: Value) -> str:
        if isinstance(node, yaml.SequenceNode) and node.tag != "alias" and isinstance(value, list):
            items = _data(node)
            if value[: len(items)] == items and (added := value[len(items) :]):
                if _is_block(node):
                    return self._add_lines(_end(node), [self._dash(node) + _inline(item) for item in added])
                return self._add_to_flow(node, _inline(added)[1:-1])
            if value == [item for item in items if item in value]:
                return self._remove_items(key, node, value)
        start, end = node.start_mark.index, _end(node)
        if isinstance(value, dict) and _is_block(parent) and not _data(node):
            colon = self._text.index(":", key.end_mark.index) + 1
            text = self._add_lines(end, self._lines(value, key.start_mark.column + self._step))
            return text[: max(colon, len(text[:start].rstrip(" ")))] + text[end:]
        line_breaks = self._text[start:end][len(self._text[start:end].rstrip()) :]  # a block scalar owns them
        return self._text[:start] + " " * (start == end) + _inline(value) + line_breaks + self._text[end:]

    def _remove_items(self, key: yaml.Node, sequence: yaml.SequenceNode, kept: list[Any]) -> str:
        for item in reversed(sequence.value):
            if _data(item) in kept:
                continue
            if _is_block(sequence):
                self._cut(self._text.rindex("-", 0, item.start_mark.index), _end(item))
            else:
                self._cut_from_flow(item.start_mark.index, _end(item))
        colon = self._text.index(":", key.end_mark.index) + 1
        return f"{self._text[:colon]} []{self._text[colon:]}" if _is_block(sequence) and not kept else self._text

    def _cut_from_flow(self, start: int, end: int) -> None:
        """Remove an item and one comma."""
        before = self._text[:start].rstrip(" ")
        if before.endswith(","):
            start = len(before) - 1
        elif comma := _NEXT_COMMA.match(self._text, end):
            has_comment = self._text.startswith("#", comma.end())  # which needs its space
            self._text = self._text[: comma.start(1)] + " " * has_comment + self._text[comma.end() :]
        self._cut(start, end)

    def _cut(self, start: int, end: int) -> None:
        """Remove this text, and its line if nothing else is on it. A comment after it stays."""
        before, after = self._text[:start].rstrip(" "), self._text[end:].lstrip(" ")
        if not before.endswith(("\r", "\n")):
            self._text = self._text[:start] + self._text[end:]
        elif after[:1] in ("", "\r", "\n"):
            self._text = before.removesuffix("\n").removesuffix("\r") + after
        else:
            self._text = self._text[:start] + after

    def _add_to_flow(self, collection: yaml.CollectionNode, item: str) -> str:
        if not collection.value:
            at = collection.end_mark.index - 1
            return self._text[:at] + item + self._text[at:]
        at = _end(collection.value[-1][1] if isinstance(collection, yaml.MappingNode) else collection.value[-1])
        return f"{self._text[:at]}, {item}{self._text[at:]}"

    def _append_section(self, entry: dict[str, Any], column: int) -> str:
        lines = self._lines(entry, column)
        end_marker = re.search(r"^\.\.\.(?=\s|$)", self._text, re.MULTILINE)
        at = end_marker.start() if end_marker else len(self._text)
        if not self._text[:at].lstrip("\ufeff").strip():
            return self._text + self._newline.join([*lines, ""])
        return self._add_lines(at, ["", *lines])

    def _add_lines(self, after: int, lines: list[str]) -> str:
        at = self._line_end(len(self._text[:after].rstrip()))
        return self._text[:at] + "".join(self._newline + line for line in lines) + self._text[at:]

    def _line_end(self, index: int) -> int:
        rest = _REST_OF_LINE.match(self._text, index)
        return rest.end() if rest else index

    def _dash(self, sequence: yaml.SequenceNode) -> str:
        """The indentation and dash of the sequence's last item."""
        mark = sequence.value[-1].start_mark
        return self._text[mark.index - mark.column : mark.index]

    def _lines(self, entries: dict[str, Any], column: int) -> list[str]:
        lines = []
        for key, value in entries.items():
            start = f"{' ' * column}{_inline(key)}:"
            if isinstance(value, dict):
                lines += [start, *self._lines(value, column + self._step)]
            else:
                lines.append(f"{start} {_inline(value)}")
        return lines


def _column(mapping: yaml.Node) -> int:
    """Where the keys start. The mapping's own mark may be that of an anchor on the line before."""
    return (mapping.value[0][0] if mapping.value else mapping).start_mark.column
