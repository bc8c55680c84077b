"""`earmark sounds`, and through it the code that the page shares. No daemon runs here."""

import json
import shutil
import zipfile
from datetime import datetime, timedelta

import household
import numpy as np
import pytest
from click.testing import CliRunner
from rigs.virtual_microphone import VirtualMicrophone

from earmark.cli.main import cli
from earmark.errors import ConfigError, EarmarkError, RecordingError
from earmark.evaluation.demo_sounds import doorbell, rain, take
from earmark.kernels.timing import RATE
from earmark.store.config.editing import set_enabled
from earmark.store.config.settings import load_config
from earmark.store.sounds import removal
from earmark.store.sounds.folders import all_lists, recordings_in, unused_folders
from earmark.store.sounds.parts import read_part
from earmark.store.sounds.recordings import write_wav

TEXT = """\
host: hall
input: {url: 'rtsp://me:hunter2@camera.local/a'}
events:
  # The front door
  bell:  # two tones
    examples: [
      sounds/bell,  # by day
      phone,  # from my phone
    ]
    counter_examples: sounds/not-bell
    sensitivity: 0.7
  dog: {label: Dog}

scenes:
  rain: {examples: [sounds/rain]}
background: [sounds/background]
actions:
  - {when: dog, run: [/bin/true]}
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("original"), np.random.default_rng(0)
    for name in ("sounds/bell/a", "sounds/bell/b", "phone/c", "phone/d", "sounds/not-bell/e"):
        write_wav(folder / f"{name}.wav", take(doorbell, rng))
    for name in ("rain", "background"):
        write_wav(folder / f"sounds/{name}/{name}.wav", rain(rng, 6))
    (folder / "config.yaml").write_text(TEXT)
    return folder


@pytest.fixture
def config(original, tmp_path):
    return shutil.copytree(original, tmp_path / "home") / "config.yaml"


@pytest.fixture
def second(tmp_path):
    (tmp_path / "second").mkdir()
    (tmp_path / "second/config.yaml").write_text("# The second Pi\n")
    return tmp_path / "second/config.yaml"


def sounds(config, *arguments):
    result = CliRunner().invoke(cli, ["sounds", "-c", str(config), *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def taught(config):
    loaded = load_config(config)
    lists = {
        (one.kind, one.name): sorted(file.stem for file in recordings_in(loaded, one)) for one in all_lists(loaded)
    }
    return {key: "".join(stems) for key, stems in lists.items() if stems}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_classes_recordings_and_unused_folders_are_listed(config):
    write_wav(config.parent / "sounds/forgotten/a.wav", np.zeros(10))
    listing = sounds(config)
    assert "4 takes, 1 counter-example" in listing
    assert "label 'Dog'" in listing
    assert unused_folders(load_config(config)) == [config.parent / "sounds/forgotten"]
    assert "sounds/forgotten" in listing
    lines = sounds(config, "list", "Bell").splitlines()
    assert [line.split()[1:3] for line in lines[3:]] == [["take", "b.wav"], ["counter-example", "e.wav"]]
    assert "tone at" in lines[0]


@pytest.mark.parametrize("is_edited_meanwhile", [False, True])
@pytest.mark.parametrize(
    ("arguments", "changes"),
    [
        ("bell a.wav", {("event", "bell"): "bcd"}),
        ("bell c.wav", {("event", "bell"): "abd"}),
        ("bell 5", {("counter_example", "bell"): ""}),
        ("background 1", {("background", "background"): ""}),
        ("BELL", {("event", "bell"): "", ("counter_example", "bell"): ""}),
        ("rain", {("scene", "rain"): ""}),
        ("dog", {}),
    ],
)
def test_a_removal_takes_only_its_own_and_is_undone(config, arguments, changes, is_edited_meanwhile):
    sounds(config, "part", "bell", "a.wav", 0.5, 2)
    before, files = taught(config), contents(config.parent)
    assert "earmark sounds undo 1" in sounds(config, "remove", *arguments.split())
    assert taught(config) == {key: stems for key, stems in (before | changes).items() if stems}
    assert len(list(config.parent.glob("phone/*"))) == 2
    assert not unused_folders(load_config(config))
    assert not any(b"hunter2" in content for content in contents(config.parent / "sounds").values())
    if is_edited_meanwhile:
        config.write_text(config.read_text() + "# later\n")
    sounds(config, "undo")
    assert taught(config) == before
    assert load_config(config).events["bell"].sensitivity == 0.7
    assert [action.when for action in load_config(config).actions] == [("dog",)]
    assert is_edited_meanwhile or contents(config.parent) == files


def test_a_label_that_lacks_yamnet_says_how_to_get_it(second):
    assert "earmark download" in sounds(second, "label", "dog", "Bark")


def test_the_starter_set_spares_what_is_taught_and_is_added_once(second, monkeypatch):
    monkeypatch.setattr("earmark.cli.sounds.warnings_without_daemon", lambda *_: ())
    second.write_text("events:\n  Rex: {label: Bark}  # ours\n  Smoke Alarm: {label: Siren}\n")
    assert "baby cry" in sounds(second, "starter")
    text, labels = second.read_text(), {name: event.labels for name, event in load_config(second).events.items()}
    assert (labels["Smoke Alarm"], labels["baby cry"]) == (("Siren",), ("Baby cry, infant cry",))
    assert "dog" not in labels and "# ours" in text
    assert "already" in sounds(second, "starter") and second.read_text() == text
    assert "earmark record event tap" in sounds(second, "label", "tap", "Drip")


def test_a_label_is_removed_even_if_yaml_has_split_it(config, monkeypatch):
    monkeypatch.setattr("earmark.cli.sounds.warnings_without_daemon", lambda *_: ())
    config.write_text(TEXT.replace("label: Dog", "label: [Dog, Baby cry, infant cry, Bark]"))
    for _ in range(2):
        sounds(config, "label", "dog", "--remove", "Baby cry, infant cry")
    assert load_config(config).events["dog"].labels == ("Dog", "Bark")


def test_files_are_added_once_under_their_names_and_a_bad_one_is_named(config, second, tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.cli.sounds.warnings_without_daemon", lambda *_: ())
    ring = shutil.copy(config.parent / "phone/c.wav", tmp_path / "Anna's bell (2): früh.m4a")
    write_wav(silent := tmp_path / "silent.wav", np.zeros(RATE))
    with pytest.raises(RecordingError, match=r"silent\.wav: It is silent"):
        sounds(second, "add", "Anna's bell", silent, ring)
    assert "c.wav already" in sounds(second, "add", "anna’s bell", config.parent / "phone")
    assert "d.wav already" in sounds(second, "add", "Anna's bell", second.parent / "sounds/Anna's bell/d.wav")
    sounds(second, "add", "rain", "--scene", config.parent / "sounds/rain")
    sounds(second, "add", "rain", config.parent / "sounds/background")
    sounds(second, "add", "background", config.parent / "sounds/rain")
    assert taught(second) == {
        ("event", "Anna's bell"): "Anna's bell (2)_ frühd",
        ("scene", "rain"): "backgroundrain",
        ("background", "background"): "rain",
    }


def test_a_class_that_is_switched_off_stays_so_through_undo_and_export(config, second, tmp_path):
    set_enabled(config, "rain", enabled=False)
    sounds(config, "remove", "rain"), set_enabled(config, "bell", enabled=False), sounds(config, "undo")
    sounds(config, "export", tmp_path / "sounds.zip"), sounds(second, "import", tmp_path / "sounds.zip")
    assert [name for name, spec in load_config(second).classes.items() if spec.enabled] == ["dog"]


def test_a_take_is_played_on_the_default_output(config):
    with VirtualMicrophone() as sound_server:
        (sound_server.folder / "asound.conf").write_text("pcm.default { type pulse }")
        played = household.earmark("sounds", "play", "bell", "2", "-c", config, env=sound_server.environ)
    assert (played.returncode, played.stderr) == (0, "")
    assert "phone/d.wav" in played.stdout


def test_a_machine_with_no_speaker_says_only_that(config):
    with VirtualMicrophone() as sound_server:  # its one device cannot play
        played = household.earmark("sounds", "play", "bell", "2", "-c", config, env=sound_server.environ)
    (line,) = played.stderr.splitlines()
    assert played.returncode == 1 and "no speaker" in line


def test_a_removed_take_follows_its_class_to_a_new_name(config):
    sounds(config, "remove", "bell", "a.wav")
    sounds(config, "rename", "bell", "Türklingel")
    sounds(config, "undo")
    assert taught(config)["event", "Türklingel"] == "abcd"
    assert config.read_text() == TEXT.replace("  bell:", "  Türklingel:")


def test_what_was_removed_is_deleted_after_a_month_or_on_request(config, monkeypatch):
    class NextMonth(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=31)

    sounds(config, "remove", "bell", "a.wav")
    monkeypatch.setattr(removal, "datetime", NextMonth)
    sounds(config, "remove", "bell", "b.wav")
    assert [file.name for file in config.parent.glob("sounds/.removed/**/*.wav")] == ["b.wav"]
    sounds(config, "removed", "--purge")
    assert not contents(config.parent / "sounds/.removed")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rename dog deaf", "loss of hearing"),
        ("label dog Dog --remove", "all that dog has"),
        ("add bell nowhere.wav", "Nothing is at"),
        ("add bell . --scene", "already an event"),
        ("part bell 1 0 0.3", "No sound stands out"),
        ("rename bell RAIN", "taught already"),
        ("rename bell unknown", "uses the name"),
        ("remove bel", "Did you mean 'bell'"),
        ("remove bell 1 9", "no recording '9'"),
        ("remove rain 1", "only take"),
        ("part bell 1 2 1", "must end"),
        ("part bell 1 90 91", "within the recording"),
        ("part rain 1 1 2", "too short"),
        ("label cat kat", "not a label"),
        ("undo", "no removal"),
    ],
)
def test_a_mistake_changes_nothing(config, arguments, message):
    files = contents(config.parent)
    with pytest.raises((ConfigError, RecordingError), match=message):
        sounds(config, *arguments.split())
    assert contents(config.parent) == files


def test_a_part_is_set_and_cleared_beside_the_untouched_audio(config):
    files, file = contents(config.parent), config.parent / "sounds/bell/a.wav"
    assert "Learns 0.5 s" in sounds(config, "part", "bell", "a.wav", 1, 1.5)
    assert read_part(file) == (RATE, 3 * RATE // 2)
    sounds(config, "part", "bell", "a.wav")
    assert contents(config.parent) == files


def test_an_export_teaches_a_second_pi_the_same_and_holds_nothing_else(config, second, tmp_path):
    sounds(config, "part", "bell", "a.wav", 0.5, 2)
    sounds(config, "export", archive := tmp_path / "sounds.zip")
    assert not any(word in archive.read_bytes() for word in (b"hunter2", b"camera", b"hall", b"/bin/true"))
    assert "Imported 7 recordings" in sounds(second, "import", archive)
    assert taught(second) == taught(config)
    assert read_part(second.parent / "sounds/bell/a.wav") == (RATE // 2, 2 * RATE)
    events = load_config(second).events
    assert (events["bell"].sensitivity, events["dog"].labels) == (0.7, ("Dog",))
    files = contents(second.parent)
    assert "7 more were here already" in sounds(second, "import", archive)
    assert contents(second.parent) == files
    with pytest.raises(EarmarkError, match="Cannot export"):
        sounds(config, "export", archive)


def write_archive(path, manifest, members):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("earmark-sounds.json", json.dumps({"version": 1} | manifest))
        for member in members:
            archive.writestr(member, member)
    return path


def test_an_archive_writes_only_recordings_inside_sounds(second, tmp_path):
    members = ["../../up.wav", f"{tmp_path}/absolute.wav", "..\\.hidden.wav"]
    manifest = {
        "events": {"bell": {"examples": [{"member": member} for member in members], "inputs": ["x"]}},
        "actions": [{"when": "bell", "run": ["/bin/true"]}],
        "host": "other",
    }
    archive = write_archive(tmp_path / "a.zip", manifest, [*members, "config.yaml", "secrets/web"])
    sounds(second, "import", archive)
    assert {file.parent for file in tmp_path.rglob("*") if file.is_file()} == {
        tmp_path,
        second.parent,
        second.parent / "sounds/bell",
    }
    assert list(tmp_path.glob("*.*")) == [archive]
    assert second.read_text() == "# The second Pi\n\nevents:\n  bell:\n    examples: [sounds/bell]\n"


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"scenes": {"../up": [{"member": "a.wav"}]}}, "may not hold"),
        ({"scenes": {"good": [{"member": "a.wav"}], "bad": [{"member": "missing.wav"}]}}, "damaged"),
        ({"scenes": {"run": [{"member": "a.sh"}]}}, "damaged"),
        ({"scenes": {"empty": []}}, "damaged"),
        ({"version": 2}, "later release"),
    ],
)
def test_a_bad_archive_changes_nothing(second, tmp_path, manifest, message):
    with pytest.raises(ConfigError, match=message):
        sounds(second, "import", write_archive(tmp_path / "a.zip", manifest, ["a.wav", "a.sh"]))
    assert list(contents(second.parent).values()) == [b"# The second Pi\n"]
