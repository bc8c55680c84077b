"""A notification comes once: real Apprise, against web and mail servers on loopback."""

import asyncio
import json
import socket
import threading
import time

import pytest
from rigs import needs
from rigs.loopback import free_port
from rigs.running_daemon import is_alive, wait_until

from earmark.clients.actions import runner
from earmark.clients.actions.conditions import Condition
from earmark.clients.actions.state import State
from earmark.clients.actions.targets import flaws
from earmark.store.config.settings import parse_config

needs.module("apprise", extra="actions")
smtp = needs.module("aiosmtpd", extra="test") and needs.module("aiosmtpd.controller", extra="test")

N_TRIES = 1 + len(runner.RETRY_WAITS_S)


class Sender:
    """What the service's loop does, with no waiting between tries."""

    def __init__(self, folder, *actions):
        text = json.dumps({"events": {"bell": {"examples": "x"}}, "actions": actions}, indent=1)
        self.config = parse_config(text, folder / "config.yaml")
        self.state, self.actions = State(self.config.path), self.config.actions
        self.runner, self.now = self.state.runner, self.state.now()
        self.state.triggers.configure(self.actions)

    def ring(self):
        for action in self.actions:
            self.runner.add(action, Condition(name="bell", time=time.time()), self.now)
        return self

    def start(self):
        self.now = max([self.now, *(delivery.due for delivery in self.runner.waiting)])
        self.runner.start(self.config, self.runner.take_due(self.actions, self.now), self.now)

    def try_once(self):
        self.start()
        wait_until(lambda: self.runner.collect(self.now) or not self.runner.is_busy)
        self.state.save()

    def finish(self):
        """Returns the number of rounds."""
        n_rounds = 0
        while self.runner.waiting:
            self.try_once()
            n_rounds += 1
        return n_rounds

    @property
    def failures(self):
        return "\n".join(self.runner.failures(self.config, self.actions))


def notify(folder, url, **keys):
    return Sender(folder, {"when": "bell", "notify": url, **keys}).ring()


@pytest.fixture
def mail():
    """A mail server. It gives a recipient in `refusals` its next reply, and takes `delay_s` over a mail."""

    class Handler:
        def __init__(self):
            self.got, self.refusals, self.delay_s = [], {}, 0

        async def handle_RCPT(self, server, session, envelope, address, options):
            if self.refusals.get(address):
                return self.refusals[address].pop(0)
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            self.got += envelope.rcpt_tos
            await asyncio.sleep(self.delay_s)
            return "250 OK"

    controller = smtp.Controller(handler := Handler(), hostname="127.0.0.1", port=free_port())
    controller.start()
    handler.url = f"mailto://127.0.0.1:{controller.port}?from=pi@example.org&to=a@example.org"
    yield handler
    controller.stop()


@pytest.mark.parametrize("status", [400, 401, 404, 408, 500, 502, 504])
def test_what_was_rejected_or_may_have_arrived_is_not_repeated(tmp_path, hook, status):
    hook.answers["/a"] = [status]
    sender = notify(tmp_path, f"{hook.url}/a")
    assert sender.finish() == len(hook.got) == 1 and f"HTTP status {status}" in sender.failures


@pytest.mark.parametrize(("path", "said"), [("/drop", "did not confirm"), ("/hang", "no answer in 2 s")])
def test_a_lost_reply_is_not_repeated(tmp_path, hook, path, said):
    sender = notify(tmp_path, hook.url + path, timeout_s=2)
    assert sender.finish() == len(hook.got) == 1 and said in sender.failures


def test_a_busy_service_is_tried_until_it_takes_it(tmp_path, hook):
    hook.answers["/a"] = [429, 503]
    sender = notify(tmp_path, f"{hook.url}/a")
    assert sender.finish() == len(hook.got) == 3 and not sender.failures


@pytest.mark.parametrize("url", ["json://{}", "jsons://{}", "mailto://{}?from=a@example.org", "mqtt://{}/a"])
def test_a_service_that_is_down_is_tried_six_times(tmp_path, url):
    sender = notify(tmp_path, url.format(f"127.0.0.1:{free_port()}"))
    assert sender.finish() == N_TRIES == 6 and "could not be delivered" in sender.failures


def test_one_failing_recipient_gives_the_others_no_copies(tmp_path, hook, mail):
    hook.answers["/"] = [200, 503]
    mail.refusals["b@example.org"] = ["450 Busy"]
    sender = notify(tmp_path, [f"ntfy://127.0.0.1:{hook.server_port}/a/b?mode=private", f"{mail.url},b@example.org"])
    assert sender.finish() == 1 and len(hook.got) == 2 and mail.got == ["a@example.org"]
    assert "HTTP status 503" in sender.failures and "code 450" in sender.failures


@pytest.mark.parametrize(("reply", "n_rounds", "n_mails"), [("450 Greylisted", 2, 1), ("550 Unknown", 1, 0)])
def test_a_mail_is_repeated_only_if_its_refusal_is_temporary(tmp_path, mail, reply, n_rounds, n_mails):
    mail.refusals["a@example.org"] = [reply]
    assert (notify(tmp_path, mail.url).finish(), len(mail.got)) == (n_rounds, n_mails)


@pytest.mark.parametrize(("delay_s", "timeout_s", "is_confirmed"), [(0.5, 30, True), (60, 2, False)])
def test_a_slow_mail_server_has_the_actions_time_and_gets_one_copy(tmp_path, mail, delay_s, timeout_s, is_confirmed):
    mail.delay_s = delay_s
    sender = notify(tmp_path, f"{mail.url}&cto=0.1", timeout_s=timeout_s)
    assert sender.finish() == len(mail.got) == 1 and is_confirmed == (not sender.failures)


def test_a_try_that_was_given_up_before_it_wrote_never_writes(tmp_path, hook, monkeypatch):
    resolve, stalled, go_on = socket.getaddrinfo, [], threading.Event()

    def stall_once(*arguments):
        if not stalled:
            stalled.append(threading.current_thread())
            go_on.wait()
        return resolve(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", stall_once)
    assert notify(tmp_path, hook.url, timeout_s=2).finish() == 2
    go_on.set()
    stalled[0].join()
    assert len(hook.got) == 1


@pytest.mark.parametrize("through_file", [False, True])
def test_a_retry_and_its_problem_outlive_a_restart_but_not_their_url(tmp_path, hook, through_file):
    def sender(*paths):
        (tmp_path / "urls").write_text("\n".join(urls := [hook.url + path for path in paths]))
        return Sender(tmp_path, {"when": "bell"} | ({"notify_file": "urls"} if through_file else {"notify": urls}))

    hook.answers = {"/kept": [503], "/removed": [503]}
    sender("/kept", "/removed").ring().try_once()
    assert sender("/kept", "/removed").failures.count("HTTP status 503") == 2
    (edited := sender("/kept")).finish()
    assert sorted(hook.paths()) == ["/kept", "/kept", "/removed"] and not edited.failures
    assert not sender("/kept").runner.waiting and "hunter2" not in edited.state.path.read_text()


def test_telegrams_chat_is_found_at_the_start_and_remembered(tmp_path, hook, monkeypatch):
    plugin = needs.module("apprise.plugins.telegram", extra="actions").NotifyTelegram
    monkeypatch.setattr(plugin, "notify_url", f"http://127.0.0.1:{hook.server_port}/bot")
    action = {"when": "bell", "notify": "tgram://123456789:abcdefg"}
    assert "Send the bot a message" in Sender(tmp_path, action).failures
    hook.body = {"ok": True, "result": [{"message": {"from": {"id": 42}}}]}
    assert not Sender(tmp_path, action).failures
    hook.body = {"ok": True, "result": []}  # a day later
    Sender(tmp_path, action).ring().finish()
    assert hook.got[-1][0].endswith("/sendMessage") and hook.got[-1][1]["chat_id"] == "42"


def test_a_message_goes_without_a_sound_that_cannot_be_had(tmp_path, hook):
    sender = notify(tmp_path, hook.url, attach=True)
    assert sender.finish() == 1 and "sent without the sound. No daemon runs" in sender.failures
    assert [body["attachments"] for _, body in hook.got] == [[]]


def test_the_old_example_topic_is_refused(tmp_path):
    config = Sender(tmp_path, {"when": "bell", "notify": ["ntfy://my-secret-topic", "ntfy://my-topic-4f9c1e"]}).config
    (flaw,) = flaws(config, config.actions[0])
    assert "notification 1" in flaw and "anyone can read" in flaw


def test_a_program_is_not_repeated_and_nothing_slow_delays_the_rest(tmp_path, hook):
    slow = {"notify": f"{hook.url}/hang", "run": ["sh", "-c", "sleep 600 & echo $! >> pids; wait"], "timeout_s": 600}
    quick = {"notify": f"{hook.url}/good", "run": ["sh", "-c", "echo >> n; false"]}
    limited = {"run": ["sh", "-c", "sleep 600 & echo $! > pid; wait"], "timeout_s": 1}
    sender = Sender(tmp_path, *({"when": "bell"} | keys for keys in (slow, quick, limited)))
    for _ in range(5):
        sender.runner.add(sender.actions[0], Condition(name="bell", time=0), sender.now)
    sender.ring().start()
    wait_until(lambda: sender.runner.collect(sender.now) or len(sender.runner.failed) == 2)
    assert "exited with 1" in sender.failures and "killed after 1 s" in sender.failures
    wait_until(lambda: sorted(hook.paths()) == ["/good", "/hang", "/hang"])
    sender.runner.close()
    pids = (tmp_path / "pids").read_text().split() + (tmp_path / "pid").read_text().split()
    assert len(pids) == 5 and (tmp_path / "n").read_text() == "\n"
    wait_until(lambda: not any(is_alive(int(pid)) for pid in pids))
