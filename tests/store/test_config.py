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
from earmark.store.config import check_class_name, find_config, load_config, parse_config

ROOT = Path(__file__).parents[2]
PATH = Path("/home/pi/earmark/config.yaml")
PLAIN = "host: küche\nevents:\n  Türklingel:\n    examples: [sounds/tür]\n    sensitivity: 0.7\n"


def test_defaults_are_private():
    config = parse_config("", PATH)
    assert (config.publish.endpoint, config.publish.remote) == ("tcp://127.0.0.1:5559", None)
    assert config.web.host == "127.0.0.1"
    assert (config.events, config.scenes, config.encoders) == ({}, {}, None)


def test_the_shipped_config_is_the_defaults():
    assert parse_config(paths.SHIPPED_CONFIG.read_bytes(), PATH) == parse_config("", PATH)


def test_the_shipped_config_loads_with_its_examples_uncommented():
    lines = paths.SHIPPED_CONFIG.read_text().splitlines()
    text = "\n".join(re.sub(r"^( *)# ( *[a-z_]+:)", r"\1\2", line) for line in lines if "url:" not in line)
    config = parse_config(text, PATH)
    assert (list(config.events), list(config.scenes), config.input.device) == (["doorbell"], ["cooking"], "USB")


def test_every_config_in_the_docs_loads():
    """Other YAML says what it is after the language, as in `yaml automation`."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    shown = [
        (page, textwrap.dedent(block))
        for page in pages
        for block in re.findall(r"```ya?ml\n(.*?) *```", page.read_text(), re.DOTALL)
    ]
    configs = [parse_config(block, page) for page, block in shown]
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
    assert config.input.device == "007"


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
    assert check_class_name("Tu\u0308r") == "Tür"
    for name in ("", "..", " a", "<b>", "a\n", "BACKGROUND"):
        with pytest.raises(ConfigError):
            check_class_name(name)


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
    code = "import sys, earmark.store.config, earmark.daemon.messages; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "onnxruntime", "av", "rich"} & set(loaded)
