import json
import os
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

import nearkin as nk
from nearkin.apps.server.guard import Guard

MARKUP = "<img src=x onerror=document.title='ran'>"
HELPERS = """
const until = async (test) => { while (!test()) await new Promise((go) => setTimeout(go, 10)); return test(); };
const cardAt = (place) => until(() => document.querySelectorAll("section")[place]);
async function submit(form, ...values) {
  values.forEach((value, at) => { form.querySelectorAll("input")[at].value = value; });
  form.querySelector("button").click();
}
async function use(place, which, ...values) {
  const card = await cardAt(place), said = card.querySelector(".said");
  said.textContent = "waiting";
  submit(card.querySelector(which), ...values);
  await until(() => said.textContent !== "waiting");
  return card.innerText;
}
"""


class Tab:
    """Chromium, driven through its DevTools protocol."""

    def __init__(self, socket):
        self.socket, self.session, self.calls = socket, {}, 0

    def call(self, method, **parameters):
        self.calls += 1
        self.socket.send(json.dumps({"id": self.calls, "method": method, "params": parameters, **self.session}))
        while (reply := json.loads(self.socket.recv(30))).get("id") != self.calls:
            pass
        return reply["result"]

    def open(self, client):
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        self.call("Page.navigate", url=str(client.base_url))
        self.value(HELPERS)
        self.value("until(() => document.readyState === 'complete')")

    def value(self, script):
        reply = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def use(self, place, form, *values):
        """Fill in a form of the model at this place, submit it, and read the model's part of the page."""
        return self.value(f"use(...{json.dumps([place, form, *values])})")


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if (browser := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("chromium is not on PATH")
    profile = tmp_path_factory.mktemp("profile")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync no-proxy-server remote-debugging-port=0 window-size=1060,900"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={profile}", "about:blank"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            address, deadline = profile / "DevToolsActivePort", time.monotonic() + 60
            while not (address.exists() and address.read_text()):
                assert time.monotonic() < deadline
                time.sleep(0.05)
            with connect("ws://127.0.0.1:" + "".join(address.read_text().split()), proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


def test_the_game_learns_from_nothing(tab, serving, tmp_path):
    with serving([], tmp_path / "state.db") as client:
        tab.open(client)
        assert "No idea yet" in tab.use(0, ".ask", "170", "30", "female")
        assert "give a finite number" in tab.use(0, ".tell", "heavy")
        assert "Learned" in tab.use(0, ".tell", "62.5")
        assert "62.5" in tab.use(0, ".ask", "185", "40", "male")
        text = tab.use(0, ".tell", "82.5")
        assert all(part in text for part in ("2\n\nanswers learned", "mean absolute error", "mean by sex\t20"))


def test_each_kind_can_be_tried_and_text_stays_text(tab, serving, files, tmp_path):
    table = {MARKUP: [MARKUP, "plain", "plain"], "label": [MARKUP, "b", "b"]}
    nk.save(nk.KNN(1).fit(table, "label"), odd := tmp_path / "a #&? b.kin")
    nk.save(nk.build_index(table), index := tmp_path / "index.kin")
    with serving([odd, index, *files("vectors", "shop", "words")], tmp_path / "state.db") as client:
        tab.open(client)
        assert tab.use(0, ".ask", MARKUP).count(MARKUP) == 2
        assert "Learned" in tab.use(0, ".tell", "<b>bold</b>")
        assert tab.use(1, ".ask", MARKUP, MARKUP).count(MARKUP) == 4
        assert "right" in tab.use(2, ".ask", "[1, 0.5, 0.5]")
        assert "cake" in tab.use(3, ".ask", "3")
        assert "Learned" in tab.use(3, ".tell", "cake")
        assert "wireless" in tab.use(4, ".ask", f"wireles {MARKUP}")
        assert tab.value("[document.title, document.querySelectorAll('img, .said b').length]") == ["nearkin", 0]


def test_the_page_asks_for_the_token(tab, serving, tmp_path):
    with serving([], tmp_path / "state.db", Guard(token="t" * 16)) as client:
        tab.open(client)
        tab.value(f"until(() => !entry.hidden).then(() => submit(entry, '{'t' * 16}'))")
        assert "No idea yet" in tab.use(0, ".ask")
