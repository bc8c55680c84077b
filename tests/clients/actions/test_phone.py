"""The back end of "Notify my phone", with a real ntfy server on loopback."""

import json

import pytest
from ntfy_server import NtfyServer
from rigs import needs

from earmark.clients.actions import phone
from earmark.errors import EarmarkError
from earmark.store.config.action_lock import NOT_RUNNING, action_problems, only_instance
from earmark.store.config.phone import phone_file, rename_switch
from earmark.store.config.settings import load_config

apprise = needs.module("apprise", extra="actions")


def configure(path, names=("bell", "dog"), **keys):
    path.write_text(json.dumps({"host": "hall", "events": {name: {"examples": "x"} for name in names}} | keys))
    return load_config(path)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.yaml"


def test_a_test_reaches_a_private_random_topic_until_that_is_retired(tmp_path, path):
    with NtfyServer(tmp_path) as server:
        config = configure(path, web={"ntfy_server": f"{server.url}/"})
        with pytest.raises(EarmarkError, match="no topic yet"):
            phone.send_test(config)
        phone.make_topic(path)
        shown = phone.describe(config)
        phone.make_topic(path)
        phone.send_test(config)
        (message,) = server.messages(shown["topic"])
    assert message["title"] == "earmark hall" and "test" in message["message"] and "icon" not in message
    assert shown["url"] == f"{server.url}/{shown['topic']}" and not shown["is_public"]
    assert phone_file(path).stat().st_mode & 0o077 == 0
    with pytest.raises(EarmarkError, match="could not be delivered"):
        phone.send_test(config)
    phone.set_switch(path, "Bell", on=True)
    assert phone.retire(path) and not phone.retire(path) and not phone.actions(config)
    phone.make_topic(path)
    assert phone.describe(config)["topic"] not in (None, shown["topic"]) and phone.describe(config)["on"] == ["bell"]


def test_the_default_is_said_to_be_public_and_never_takes_over_another_servers_topic(path):
    configure(path, web={"ntfy_server": "http://127.0.0.1:9"})
    phone.make_topic(path)
    phone.set_switch(path, "bell", on=True)
    shown = phone.describe(config := configure(path))
    assert (shown["server"], shown["is_public"], shown["topic"]) == ("https://ntfy.sh", True, None)
    with pytest.raises(EarmarkError, match="has changed"):
        phone.actions(config)
    phone.make_topic(path)
    plugin = apprise.Apprise.instantiate(phone.actions(config)[0].notify[0])  # it is only parsed
    assert (plugin.secure, plugin.host, plugin.topics) == (True, "ntfy.sh", [phone.describe(config)["topic"]])


def test_switches_are_for_classes_of_one_config_and_follow_a_rename(tmp_path, path):
    web = {"ntfy_server": "http://127.0.0.1:9"}
    config, other = configure(path, web=web), configure(tmp_path / "other.yaml", web=web)
    phone.make_topic(path)
    assert action_problems(config, []) == ()
    for name, on in [("bell", True), ("dog", True), ("dog", True), (phone.DEAF, True), ("bell", False)]:
        phone.set_switch(path, name, on)
    with pytest.raises(EarmarkError, match="Nothing named"):
        phone.set_switch(path, "json://127.0.0.1", on=True)
    rename_switch(config, "dog", "hound")
    config = configure(path, ["bell", "hound"], web=web)
    assert [action.when for action in phone.actions(config)] == [("hound",), (phone.DEAF,)]
    assert (action_problems(config, []), action_problems(other, [])) == ((NOT_RUNNING,), ())
    with only_instance(path):
        assert action_problems(config, ["It failed."]) == ("It failed.",)


@pytest.mark.parametrize("content", ["", '{"topic": "a?attach=http://127.0.0.1:9"}'])
def test_a_damaged_file_is_named(path, content):
    config = configure(path)
    phone.make_topic(path)
    phone_file(path).write_text(content)
    with pytest.raises(EarmarkError, match=r"ntfy\.json is damaged"):
        phone.actions(config)


def test_other_actions_are_listed_by_service_alone(path):
    config = configure(path, actions=[{"when": ["dog", "deaf"], "notify": "pover://hunter2@x", "run": "/hunter2"}])
    assert phone.describe(config)["others"] == [{"when": ["dog", "deaf"], "services": ["pover", "program"]}]
    assert "hunter2" not in json.dumps(phone.describe(config))


@pytest.mark.parametrize("server", ["ntfy.lan", "ntfy://pi", "http://pi/topic", "https://me:hunter2@pi"])
def test_a_server_is_only_an_address(path, server):
    with pytest.raises(EarmarkError, match="such as https://") as raised:
        configure(path, web={"ntfy_server": server})
    assert "hunter2" not in str(raised.value)
