import shutil
from pathlib import Path

import pytest

from earmark.cli.first_config import name_broker, name_microphone, serve_page_on
from earmark.daemon.sources.devices import Device, pick_device
from earmark.store.config.settings import Web, load_config
from earmark.store.paths import SHIPPED_CONFIG


def inputs(*names):
    return [Device(name, number, 1, 48000, False) for number, name in enumerate(names)]


@pytest.fixture
def config(tmp_path):
    return Path(shutil.copy(SHIPPED_CONFIG, tmp_path))


def test_the_only_card_is_named_and_is_found_under_another_number(config):
    name_microphone(config, inputs("USB PnP Sound Device: Audio (hw:2,0)", "sysdefault", "dsnoop"))
    later = inputs("default", "USB PnP Sound Device: Audio (hw:0,0)")
    assert pick_device(later, load_config(config).inputs[None].device) == later[1]
    assert set(SHIPPED_CONFIG.read_text().splitlines()) < set(config.read_text().splitlines())


@pytest.mark.parametrize("names", [["default"], ["A: Audio (hw:1,0)", "B: Audio (hw:2,0)"]])
def test_with_no_card_or_several_the_user_chooses(config, names):
    assert "earmark devices" in name_microphone(config, inputs(*names))
    assert config.read_bytes() == SHIPPED_CONFIG.read_bytes()


def test_a_new_broker_keeps_the_other_settings(config):
    config.write_text("mqtt: {host: old, credentials_file: login}\n")
    name_broker(config, "broker.local:1884")
    mqtt = load_config(config).mqtt
    assert (mqtt.host, mqtt.port, mqtt.credentials_file.name) == ("broker.local", 1884, "login")


def test_opening_and_closing_the_page_keeps_its_port(config):
    serve_page_on(config, "0.0.0.0")
    assert load_config(config).web == Web(host="0.0.0.0", port=8559)
    config.write_text("web: {listen: '0.0.0.0:9000'}\n")
    serve_page_on(config, "127.0.0.1")
    assert load_config(config).web == Web(host="127.0.0.1", port=9000)
