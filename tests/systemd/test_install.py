"""install.sh, as far as it can go without changing this machine."""

import os
import pwd
import shutil
import subprocess
import tempfile
import traceback
from pathlib import Path

import numpy as np
import pytest
from rigs import needs

from earmark.store.config.editing import set_sensitivity
from earmark.store.config.settings import load_config
from earmark.store.sounds.recordings import write_wav

INSTALLER = Path(__file__).parents[2] / "install.sh"


def installer(script, *arguments):
    """Run a script that can call the installer's functions, and replace the programs that they call."""
    command = [needs.program("bash"), "-c", f'source "$0/install.sh"; {script}', INSTALLER.parent, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("system", "arguments", "code", "remedy"),
    [
        ("getconf() { echo 32; }", [], 1, "Install Raspberry Pi OS (64-bit)"),
        ("apt-get() { :; }; python3() { false; }", [], 1, "Bookworm or later"),
        (":", ["--mqqt"], 2, "--help lists the options"),
        (":", ["--web=internet"], 2, "--help lists the options"),
        (":", ["--mqtt=mqtt://me:pw@broker"], 2, "--mqtt=homeassistant.local"),
        (":", ["--yamnet=nowhere.tflite"], 2, "the full path of yamnet.tflite"),
        (":", ["--user=no such user"], 2, "--user=NAME"),
    ],
)
def test_it_stops_before_changing_anything(system, arguments, code, remedy):
    result = installer(f'{system}; install_earmark() {{ echo changed; }}; main "$@"', *arguments)
    assert (result.returncode, result.stdout) == (code, "")
    assert remedy in result.stderr


def test_portaudio_is_installed_or_it_stops_and_says_how():
    no_portaudio = "desktop=false; dpkg-query() { [[ $3 == libportaudio2 ]] || printf installed; }"
    result = installer(f'{no_portaudio}; apt-get() {{ echo "$@"; }}; install_packages')
    assert (result.returncode, result.stdout.split()[-2:]) == (0, ["--no-install-recommends", "libportaudio2"])
    result = installer(f"{no_portaudio}; apt-get() {{ false; }}; install_packages")
    assert result.returncode == 1
    assert "sudo apt install libportaudio2" in result.stderr


@pytest.mark.parametrize(
    ("absent", "wanted"), [("acl pipewire-alsa", "acl"), ("pulseaudio pipewire-alsa", "pipewire-alsa")]
)
def test_no_package_is_removed_and_pulseaudio_is_left_in_charge(absent, wanted):
    system = f'desktop=true; installed() {{ [[ " {absent} " != *" $1 "* ]]; }}; apt-get() {{ echo "$@"; }}'
    result = installer(f"{system}; install_packages")
    assert result.stdout.splitlines()[-1] == f"-qq install --no-remove --no-install-recommends {wanted}"


def install_yamnet(prefix, *arguments, memory_mib=900):
    """With a download that always fails. Returns the command's arguments, or None if it was not run."""
    system = f'memory_mib() {{ echo {memory_mib}; }}; as_service() {{ echo "${{@:3}}" >&2; false; }}'
    script = f'{system}; release=$1 NO_YAMNET=$1/no-yamnet; read_options "${{@:2}}"; fetch_yamnet'
    result = installer(script, prefix, "--user=nobody", *arguments)
    assert result.returncode == 0
    assert ("earmark download" in result.stdout) == bool(result.stderr)
    return result.stderr.strip() or None


def test_yamnet_is_fetched_where_memory_allows_and_a_failure_is_not_fatal(tmp_path):
    download = "download -c /var/lib/earmark/config.yaml"
    assert install_yamnet(tmp_path) == download
    assert install_yamnet(tmp_path, memory_mib=416) is None
    assert install_yamnet(tmp_path, "--yamnet", memory_mib=416) == download
    assert install_yamnet(tmp_path, f"--yamnet={__file__}") == f"{download} --from {tmp_path}/yamnet.tflite"


def test_an_upgrade_remembers_that_yamnet_was_declined(tmp_path):
    fetched = [bool(install_yamnet(tmp_path, *options)) for options in (["--no-yamnet"], [], ["--yamnet"], [])]
    assert fetched == [False, False, True, True]


@pytest.mark.parametrize(
    ("arguments", "choices"), [([], "true false true"), (["--no-mqtt", "--web", "--headless"], "false true false")]
)
def test_an_upgrade_keeps_the_choices_that_are_not_given(arguments, choices):
    installed = "USER_UNIT=/; enabled() { [[ $1 == earmark-mqtt.service ]]; }"
    script = f'{installed}; read_options "$@"; settle_choices; echo $mqtt $web $desktop'
    assert installer(script, "--user=nobody", *arguments).stdout.strip() == choices


@pytest.mark.parametrize(("option", "host"), [("--web=lan", "0.0.0.0"), ("--web=local", "127.0.0.1"), ("--web", "")])
def test_the_page_opens_to_the_network_only_when_asked(option, host):
    system = 'DATA=$0; set_in_config() { echo "$@"; }; as_service() { echo "${@:2}"; }; running=true joined=false'
    script = f'{system}; read_options "$@"; configure; print_next_steps'
    lines = installer(script, "--user=nobody", "--desktop", "--no-mqtt", option).stdout.splitlines()
    assert lines[0] == (host and f"page {host}")
    assert (lines[-1] == "web --qr") == (option == "--web=lan")


@pytest.mark.parametrize(("available_mib", "steps"), [(200, ["stop", "demo", "start"]), (600, ["demo"])])
def test_a_small_pi_stops_listening_for_the_demo_and_starts_again_if_it_fails(available_mib, steps, tmp_path):
    system = f"""
        PREFIX=$1 mqtt=false web=false; exec 3>"$1/steps"
        systemd_runs() {{ :; }}; memory_mib() {{ echo {available_mib}; }}; cp() {{ :; }}; install() {{ :; }}
        python3() {{ mkdir "$3/bin"; ln -s /bin/true "$3/bin/pip"; }}; as_service() {{ :; }}
        systemctl() {{ if [[ $1 == list-units ]]; then echo "earmark.service loaded"; else echo "$@" >&3; fi; }}
        as_listener() {{ echo demo >&3; false; }}
    """
    result = installer(f"{system} build_release", tmp_path)
    assert (result.returncode, [path.name for path in tmp_path.iterdir()]) == (1, ["steps"])
    assert (tmp_path / "steps").read_text().replace(" earmark.service", "").split() == steps


def as_account(name, action):
    """Run it in a child as this account, in the service's group, with a umask that shares nothing."""
    if not (pid := os.fork()):
        try:
            account = pwd.getpwnam(name)
            os.setgroups([pwd.getpwnam("daemon").pw_gid])
            os.setgid(account.pw_gid)
            os.setuid(account.pw_uid)
            os.umask(0o077)
            action()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == 0


@pytest.fixture
def data():
    """The installer's data folder, with the standard account `daemon` for the service."""
    needs.root()
    needs.program("setfacl", apt="acl")
    parent = Path(tempfile.mkdtemp())
    parent.chmod(0o755)
    result = installer("ACCOUNT=daemon DATA=$1; make_data_folder", parent / "earmark")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    yield parent / "earmark"
    shutil.rmtree(parent)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("first", "second"), [("daemon", "nobody"), ("nobody", "daemon")])
def test_the_service_and_its_owner_can_each_replace_what_the_other_wrote(data, first, second):
    config, by_hand, taught = data / "config.yaml", data / "sounds/by hand/1.wav", data / "sounds/taught/1.wav"

    def write():
        config.write_text("events: {bell: {examples: sounds/taught}}\n")
        by_hand.parent.mkdir()
        by_hand.write_bytes(b"")
        (data / "secrets/mqtt").write_text("login")
        write_wav(taught, np.zeros(10))

    def replace():
        set_sensitivity(config, "bell", 0.7)
        assert (data / "secrets/mqtt").read_text() == "login"
        for take in (by_hand, taught):
            write_wav(take, np.zeros(20))
            write_wav(take.with_name("2.wav"), np.zeros(20))

    def edit_in_place():
        for file in (config, by_hand, taught):
            file.write_bytes(file.read_bytes() + b"\n")

    for account, action in ((first, write), (second, replace), (first, edit_in_place)):
        as_account(account, action)
    assert load_config(config).events["bell"].sensitivity == 0.7
    assert not any(path.stat().st_mode & 0o007 for path in (data, *data.rglob("*")))
