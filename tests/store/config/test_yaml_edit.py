import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.store.config.yaml_edit import UneditableError, value_at, with_renamed_key, with_value, without_key

EXAMPLES = ("events", "bell", "examples")
NEW_CLASS = "  bell:\n    examples: [b]\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "events:\n" + NEW_CLASS),
        ("# only a comment\n", "# only a comment\n\nevents:\n" + NEW_CLASS),
        ("host: hall  # here", "host: hall  # here\n\nevents:\n" + NEW_CLASS.rstrip()),
        ("---\nhost: hall\n...\n", "---\nhost: hall\n\nevents:\n" + NEW_CLASS + "...\n"),
        ("events:  # none yet\n\n# Next\nhost: a\n", "events:  # none yet\n" + NEW_CLASS + "\n# Next\nhost: a\n"),
        ("events: {}  # none yet\nhost: a\n", "events:  # none yet\n" + NEW_CLASS + "host: a\n"),
        ("events: null\n", "events:\n" + NEW_CLASS),
        (
            "events:\n    dog:\n        examples:\n        - d  # Rex\n\n# Places\nscenes:\n",
            "events:\n    dog:\n        examples:\n        - d  # Rex\n"
            "    bell:\n        examples: [b]\n\n# Places\nscenes:\n",
        ),
        ("events: {dog: {examples: [d]}}\n", "events: {dog: {examples: [d]}, bell: {examples: [b]}}\n"),
        ("{}", "{events: {bell: {examples: [b]}}}"),
        ("\ufeffevents:\r\nhost: a\r\n", "\ufeffevents:\r\n  bell:\r\n    examples: [b]\r\nhost: a\r\n"),
        (
            "events:\n  dog:\n    examples: >-\n      d\n\nhost: a\n",
            "events:\n  dog:\n    examples: >-\n      d\n" + NEW_CLASS + "\nhost: a\n",
        ),
        (
            "background: &all [d]\nevents:\n  dog:\n    examples: *all\n",
            "background: &all [d]\nevents:\n  dog:\n    examples: *all\n" + NEW_CLASS,
        ),
    ],
)
def test_a_new_class_changes_nothing_else(before, after):
    assert with_value(before, EXAMPLES, ["b"]) == after


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("k: [ 'a' ]  # c\n", ["a", "b"], "k: [ 'a', b ]  # c\n"),
        ("k: [\n  a,  # c\n]\n", ["a", "b"], "k: [\n  a, b,  # c\n]\n"),
        ("k: []\n", ["b"], "k: [b]\n"),
        ("k:  # c\n", ["b"], "k: [b]  # c\n"),
        ("k: a, z.wav  # c\n", ["a, z.wav", "b"], "k: ['a, z.wav', b]  # c\n"),
        ("k:\n  -   a  # c\n  # d\nz: 1\n", ["a", "b"], "k:\n  -   a  # c\n  -   b\n  # d\nz: 1\n"),
        ("k:\n- a  # c\n- b\nz: 1\n", ["a"], "k:\n- a  # c\nz: 1\n"),
        ("k:  # c\n  - b\nz: 1\n", [], "k: []  # c\nz: 1\n"),
        ("k: [a, b]  # c\n", ["a"], "k: [a]  # c\n"),
        ("k: [\n  a, b,  # c\n  z,  # d\n]\n", ["a", "z"], "k: [\n  a,  # c\n  z,  # d\n]\n"),
        ("k: [\n  # c\n  a,  # d\n  b\n]\n", ["a"], "k: [\n  # c\n  a,  # d\n]\n"),
        ("k: [a,  # c, d\n    b]\n", ["b"], "k: [ # c, d\n    b]\n"),
        ("k: [\r\n  a,  # c\r\n  b,\r\n]\r\n", [], "k: [\r\n  # c\r\n]\r\n"),
        ("k:\n- a  # c\n- b\n", ["b", "x", "y"], "k:\n# c\n- b\n- x\n- y\n"),
        ("k: 0.5   # c\n", 0.65, "k: 0.65   # c\n"),
        ("z: &z [a]\nk: *z\n", ["a", "b"], "z: &z [a]\nk: [a, b]\n"),
    ],
)
def test_a_changed_value_keeps_its_style_and_comments(before, value, after):
    assert with_value(before, ["k"], value) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k:\n  # c\n  a:  # d\n    x: [1]  # e\n\n  # f\n  b: 2\n", "k:\n  # c\n\n  # f\n  b: 2\n"),
        ("k:  # c\r\n  a:\r\n    - 1\r\nz: 1", "k:  # c\r\nz: 1"),
        ("k: {a: {x: 1}, b: 2}  # c\n", "k: {b: 2}  # c\n"),
        ("k: {b: 2, a: [1]}\n", "k: {b: 2}\n"),
        ("k: {a: 1}\n", "k: {}\n"),
    ],
)
def test_an_entry_is_removed_or_renamed_alone(before, after):
    assert without_key(before, ["k", "a"]) == after
    assert with_renamed_key(before, ["k", "a"], "no") == before.replace("a:", "'no':")


@given(st.lists(st.sampled_from([", ", ",\n  ", ",  # a, b]\n  ", "  # c,\n  , ", ","]), max_size=5), st.randoms())
def test_no_comment_is_lost_from_a_list_in_brackets(separators, random):
    items = [f"item{n}" for n in range(len(separators) + 1)]
    text = "k: [" + "".join(item + after for item, after in zip(items, [*separators, "]\n"], strict=True))
    kept = [item for item in items if random.random() < 0.5]
    edited = with_value(text, ["k"], kept)
    assert yaml.safe_load(edited) == {"k": kept}
    assert edited.count("#") == text.count("#")


def test_a_value_that_an_alias_repeats_is_refused():
    with pytest.raises(UneditableError):
        with_value("k: &shared [a]\nz: *shared\n", ["k"], ["a", "b"])


def test_a_key_typed_with_a_combining_accent_is_the_same_key():
    assert with_value("cafe\u0301: [a]\n", ["café"], ["a", "b"]) == "cafe\u0301: [a, b]\n"


@settings(max_examples=60)
@given(
    names=st.lists(
        st.sampled_from(["on", "no", "1", "null", "1e3", "-", "a b", "門鈴", "x" * 64]), min_size=1, max_size=5
    ),
    flow=st.sampled_from([None, True, False]),
    indent=st.integers(2, 6),
)
def test_any_name_stays_text_in_any_layout(names, flow, indent):
    expected = {"dog": {"examples": ["d"]}}
    text = "# top\n" + yaml.safe_dump({"events": expected, "host": "a"}, default_flow_style=flow, indent=indent)
    for name in names:
        keys = ("events", name, "examples")
        text = with_value(text, keys, [*(value_at(text, keys) or []), f"sounds/{name}"])
        expected.setdefault(name, {"examples": []})["examples"].append(f"sounds/{name}")
    assert text.startswith("# top\n")
    assert yaml.safe_load(text) == {"events": expected, "host": "a"}
