import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import ConfigError
from earmark.store import paths
from earmark.store.config.actions import DEAF, Action
from earmark.store.config.settings import Input, find_config, load_config, parse_config
from earmark.store.config.values import class_name

ROOT = Path(__file__).parents[3]
PATH = Path("/home/pi/earmark/config.yaml")
PLAIN = "host: küche\nevents:\n  Türklingel:\n    examples: [sounds/tür]\n    sensitivity: 0.7\n"


def test_curly_quotes_are_read_as_straight_ones():
    text = "host: “hall”\nmqtt:\n  discovery_prefix: ‘home’\nactions:\n- when: deaf\n  run: [fan, „on“]"
    assert parse_config(text, PATH) == parse_config(re.sub("[“”„‘’]", '"', text), PATH)
    assert parse_config(text.replace("„on“", "'„on“'"), PATH).actions[0].run == ("fan", "„on“")


def test_defaults_are_private():
    config = parse_config("", PATH)
    assert (config.publish.endpoint, config.publish.remote) == ("tcp://127.0.0.1:5559", None)
    assert config.web.host == "127.0.0.1"
    assert (config.events, config.scenes, config.encoders) == ({}, {}, None)
    assert (config.keep.days, config.keep.clips, config.actions) == (90, False, ())


def test_the_shipped_config_is_the_defaults():
    assert parse_config(paths.SHIPPED_CONFIG.read_bytes(), PATH) == parse_config("", PATH)


def test_the_shipped_config_loads_with_its_examples_uncommented():
    lines = paths.SHIPPED_CONFIG.read_text().splitlines()
    without_inputs = [line for line in lines if not re.search("url:|inputs:|hall:", line)]
    config = parse_config("\n".join(re.sub(r"^( *)# ( *[a-z_]+:|  -)", r"\1\2", line) for line in without_inputs), PATH)
    assert (list(config.events), list(config.scenes)) == (["doorbell", "dog"], ["cooking"])
    assert (config.inputs[None].device, len(config.actions)) == ("USB", 1)


def test_every_config_in_the_docs_loads():
    """Other YAML says what it is after the language, as in `yaml automation`."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    shown = [
        (page, textwrap.dedent(block))
        for page in pages
        for block in re.findall(r"```ya?ml\n(.*?) *```", page.read_text(), re.DOTALL)
    ]
    named_by_actions = "events: {doorbell: &a {examples: a}, dog: *a}\nscenes: {shower: *a, tap: *a, washer: *a}\n"
    configs = [parse_config(block.startswith("actions:") * named_by_actions + block, page) for page, block in shown]
    assert any(config.events for config in configs)


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("[sounds/tür]", "sounds/tür").encode(),
        PLAIN.replace("[sounds/tür]", "\n    - sounds/tür\n    -").encode(),
        PLAIN.replace("Tü", "Tu\u0308").replace("0.7", "'.7'").encode(),
        f"---\n{PLAIN}scenes:\nmqtt: ~\n".encode(),
    ],
)
def test_a_file_as_users_save_it_reads_as_the_clean_one(saved):
    config = parse_config(saved, PATH)
    assert config == parse_config(PLAIN, PATH)
    assert config.events["Türklingel"].examples == (PATH.parent / "sounds/tür",)
    assert config.events["Türklingel"].sensitivity == 0.7


@pytest.mark.parametrize("name", ["on", "no", "1", "010", "null", "2027-01-01", "1e3", "घंटी", "门铃", "front door"])
def test_names_stay_text(name):
    config = parse_config(f"host: {name}x\nevents:\n  {name}: {{examples: 1}}\ninput: {{device: 007}}", PATH)
    assert list(config.events) == [name]
    assert config.events[name].examples == (PATH.parent / "1",)
    assert config.inputs[None].device == "007"


def test_paths_start_from_the_config_or_home(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    config = parse_config("background: [a, /b, ~/c]\nencoders: [builtin, mine]\npublish: {endpoint: ipc://s}", PATH)
    assert config.background == (PATH.parent / "a", Path("/b"), Path("/home/ada/c"))
    assert config.encoders == ("builtin", PATH.parent / "mine")
    assert config.publish.endpoint == f"ipc://{PATH.parent}/s"


@pytest.mark.parametrize(
    ("listen", "expected"),
    [("0.0.0.0", ("0.0.0.0", 8559)), ("80", ("127.0.0.1", 80)), ("'[::]:81'", ("::", 81)), ("pi:82", ("pi", 82))],
)
def test_web_listen(listen, expected):
    web = parse_config(f"web:\n  listen: {listen}", PATH).web
    assert (web.host, web.port) == expected


def test_inputs_labels_and_actions():
    text = """
inputs:
  hall: {device: USB, channel: 2}
  Porch: {url: rtsp://camera.local/stream}
events:
  dog: {label: [dog, "Child speech, kid speaking", Baby cry, infant cry], inputs: [porch]}
scenes:
  shower: {examples: a, inputs: hall}
keep: {days: 7, clips: yes}
actions:
  - when: [DOG, deaf]
    notify: ntfy://my-topic
    notify_file: secrets/phone
  - when: shower
    for_s: 600
    run: [bin/fan,\xa0on, "", ~, " x", https://a/b]
"""
    config = parse_config(text, PATH)
    labels = ("Dog", "Child speech, kid speaking", "Baby cry, infant cry")
    assert config.inputs == {"hall": Input(device="USB", channel=2), "Porch": Input(url="rtsp://camera.local/stream")}
    assert (config.events["dog"].labels, config.events["dog"].inputs) == (labels, ("Porch",))
    assert (config.scenes["shower"].inputs, config.keep.days, config.keep.clips) == (("hall",), 7, True)
    assert config.actions == (
        Action(when=("dog", DEAF), notify=("ntfy://my-topic",), notify_file=PATH.parent / "secrets/phone"),
        Action(when=("shower",), for_s=600, run=(f"{PATH.parent}/bin/fan", "on", "", "~", " x", "https://a/b")),
    )
    assert (config.pick_input("porch"), parse_config("", PATH).pick_input(None)) == ("Porch", None)
    with pytest.raises(ConfigError, match="hall, Porch"):
        config.pick_input(None)


def test_a_symlinked_config_means_its_targets_folder_unless_the_files_are_only_beside_the_link(tmp_path):
    def folders(config_path):
        config = load_config(config_path)
        return [config.background[0].parents[2], paths.sounds_folder(config_path).parent]

    real, home = tmp_path / "real", tmp_path / "home"
    for folder in (real, home):
        folder.mkdir()
    (real / "config.yaml").write_text("background: sounds/room/*.wav")
    (link := home / "config.yaml").symlink_to("../real/config.yaml")
    assert folders(link) == folders(real / "config.yaml") == [real, real]
    (home / "sounds/room").mkdir(parents=True)
    assert folders(link) == [home, home]
    (real / "sounds").mkdir()
    assert folders(link) == [home, real]
    (real / "sounds/room").mkdir()
    assert folders(link) == [real, real]


def test_a_ca_file_turns_tls_on():
    mqtt = parse_config("mqtt: {ca_file: ca.pem}", PATH).mqtt
    assert (mqtt.tls, mqtt.port) == (True, 8883)


@pytest.mark.parametrize(
    ("text", "line", "hint"),
    [
        ("events:\n\tbell: {}", 2, "Use spaces"),
        ("events:\n\xa0\xa0bell: {}", 2, "no-break"),
        ("host:\xa0a\ninput:\n  device: b", 1, "no-break"),
        ("host: a\nevnts:", 2, "Did you mean 'events'"),
        ("events:\n  bell:\n    example: a", 3, "Did you mean 'examples'"),
        ("events:\nbell:\n  examples: a", 2, "indentation"),
        ("events:\n  bell:\n    examples: a\n   cooldown_s: 1", 4, "indentation"),
        ("host: a\nstate_dir: s\nhost: b", 3, "already on line 1"),
        ("events:\n  bell: {examples: a}\nscenes:\n  Bell: {examples: a}", 4, "events.bell on line 2"),
        ("events:\n  bell:", 2, "needs recordings"),
        ("events:\n  bell: sounds/bell", 2, "examples: ..."),
        ("events:\n  - bell", 1, "key: value"),
        ("events:\n  Unknown: {examples: a}", 2, "reserved"),
        ("events:\n  a/b: {examples: a}", 2, "may not hold '/'"),
        (f"events:\n  {'a' * 65}: {{examples: a}}", 2, "1 to 64"),
        ("events:\n  bell:\n    examples: a\n    sensitivity: 0,7", 4, "decimal point"),
        ("events:\n  bell:\n    examples: a\n    sensitivity: 70", 4, "from 0 to 1"),
        ("history_s: nan", 1, "from 0 to 3600"),
        ("host: a\nbackground: *.wav", 2, "single quotes"),
        ("background: [a, b\nhost: a", 1, "Close the ["),
        ("host: 'a\nhistory_s: 1", 1, "Close the quotes"),
        ("host: a\nhistory_s:1\nstate_dir: s", 2, "space after the colon"),
        ("host: a\n---\nhost: b", 2, "Remove the `---`"),
        ("host: a/+", 1, "may not hold"),
        ("publish:\n  endpoint: tcp://0.0.0.0:5559", 2, "publish.remote"),
        ("publish:\n  endpoint: tcp://*:5559", 2, "publish.remote"),
        ("publish:\n  endpoint: tcp://127.0.0.1.example.org:5559", 2, "publish.remote"),
        ("publish:\n  endpoint: 127.0.0.1:5559", 2, "tcp://127.0.0.1:5559"),
        ("publish:\n  remote:\n    clients: [../x]", 3, "may not hold"),
        ("mqtt:\n  port: 99999", 2, "1 to 65535"),
        ("mqtt:\n  host: broker:1883", 2, "mqtt.port"),
        ("mqtt:\n  tls: maybe", 2, "true or false"),
        ("input:\n  device: USB\n  url: rtsp://camera", 3, "either"),
        ("input: {device: a}\ninputs:\n  hall:", 2, "remove `input:`"),
        ("inputs:\n  hall:\n  Hall:", 3, "inputs.hall on line 2"),
        ("inputs:\n  hall:\n    channel: 0", 3, "from 1 to 32"),
        ("inputs:\n" + "".join(f"  i{k}:\n" for k in range(17)), 18, "limit of 16"),
        ("inputs: {porch: }\nevents:\n  a:\n    examples: a\n    inputs: [proch]", 5, "Did you mean 'porch'"),
        ("scenes:\n  a:\n    examples: a\n    inputs: hall", 4, "top-level `inputs:`"),
        ("events:\n  a:\n    label:\n    - Dog\n    - Barc", 5, "Did you mean 'Bark'"),
        ("keep:\n  days: 0\n  clips: true", 3, "days: 0"),
        ("events: {bell: {examples: a}}\nactions:\n- when: bel\n  run: a", 3, "Did you mean 'bell'"),
        ("actions:\n- when: deaf\n- run: a", 2, "does nothing"),
        ("actions:\n- run: a", 2, "needs `when:`"),
        ("actions:\n- when: deaf\n  run: fan on", 3, "as a list"),
        ("actions:\n- when: deaf\n  notify: secrets/phone", 3, "notify_file"),
        ("events: {Deaf: {examples: a}}\nactions:\n- {when: deaf, run: a}", 3, "Rename the class"),
        ("host: a\nbackground: tür".encode("cp1252"), 2, "UTF-8"),
        ("background: " + "[" * 100_000, 1, "nested over 16"),
        ("background: [" + "a," * 1001 + "]", 1, "limit of 1000"),
        ("events:\n" + "".join(f"  e{k}: {{examples: a}}\n" for k in range(501)), 502, "limit of 500"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_names_file_line_and_remedy(text, line, hint):
    with pytest.raises(ConfigError, match=rf"^{PATH}, line {line}: .*{re.escape(hint)}"):
        parse_config(text, PATH)


@pytest.mark.parametrize("url", ["rtsp://me:hunter2@cam: x", "'rtsp://me:hunter2@cam", "ftp://me:hunter2@cam"])
def test_no_error_shows_a_password(url):
    with pytest.raises(ConfigError) as caught:
        parse_config(f"input:\n  url: {url}", PATH)
    assert "hunter2" not in str(caught.value)
    assert "hunter2" not in repr(parse_config("input:\n  url: rtsp://me:hunter2@cam", PATH))


@pytest.mark.parametrize(
    "url", ["rtsp://me:hunter2@cam", "me:hunter2@cam/a", "http://cam/?key=hunter2", "rtsp://me:1,hunter2@cam"]
)
@pytest.mark.parametrize(
    "text",
    [
        "input:\n  device: URL",
        "input:\n  url:URL",
        "input: {url:URL}",
        "input: {url: URL, channel: 0}",
        "input:\n  device: USB\n    url:URL",
        "input:\n  channel: URL",
        "input: URL",
        "inputs:\n  URL:",
        "URL: a",
        "host: URL",
        "history_s: URL",
        "publish:\n  endpoint: URL",
        "web:\n  listen: URL",
        "mqtt:\n  host: URL",
        "actions:\n- when: URL",
        "input: {url: rtsp://me:1,*hunter2 }",
    ],
)
def test_a_misplaced_url_is_refused_without_being_shown(text, url):
    with pytest.raises(ConfigError, match="line") as caught:
        parse_config(text.replace("URL", url), PATH)
    assert "hunter2" not in str(caught.value)


def test_an_endless_file_is_refused():
    with pytest.raises(ConfigError, match="limit of 256 KiB"):
        load_config(Path("/dev/zero"))


@given(st.integers(0, len(PLAIN)), st.text(":-[]{}&*!|>'\"%@`#,?~\\ \t\n\0a1", max_size=6))
def test_any_slip_of_the_keyboard_gives_a_config_or_a_message(at, typed):
    try:
        assert parse_config(PLAIN[:at] + typed + PLAIN[at:], PATH).path == PATH
    except ConfigError as error:
        assert str(error).startswith(f"{PATH}, line ")


def test_class_names_are_checked_and_composed():
    assert class_name("Tu\u0308r") == "Tür"
    for name in ("", "..", " a", "<b>", "a\n", "BACKGROUND"):
        with pytest.raises(ValueError, match="name"):
            class_name(name)


def test_the_order_in_which_configs_are_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user"))
    monkeypatch.setattr(paths, "SYSTEM_CONFIG", tmp_path / "system.yaml")
    with pytest.raises(ConfigError, match="-c"):
        find_config()
    for path in (paths.SYSTEM_CONFIG, tmp_path / "user/earmark/config.yaml", tmp_path / "config.yaml"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        assert find_config() == path
    monkeypatch.setenv("EARMARK_CONFIG", "missing.yaml")
    assert find_config(Path("given.yaml")) == tmp_path / "given.yaml"
    with pytest.raises(ConfigError, match=r"missing\.yaml: No such file"):
        load_config(find_config())


def test_each_config_has_one_socket_however_it_is_named(tmp_path):
    (tmp_path / "link.yaml").symlink_to(tmp_path / "a.yaml")
    first, link, second = (paths.control_socket(tmp_path / name) for name in ("a.yaml", "link.yaml", "b.yaml"))
    assert first == link != second
    assert first.parent.stat().st_mode & 0o777 == 0o700


def test_config_and_messages_import_nothing_heavy():
    code = "import sys, earmark.store.config.settings, earmark.messages; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "onnxruntime", "av", "rich"} & set(loaded)


def test_a_misspelt_key_before_a_url_is_shown_and_the_url_is_not(tmp_path):
    with pytest.raises(ConfigError, match="unknown key 'uri'") as caught:
        parse_config("input: {uri: rtsp://me:hunter2@camera}", tmp_path / "config.yaml")
    assert "hunter2" not in str(caught.value)
