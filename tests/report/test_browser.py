"""The page in headless Chromium, driven by the DevTools protocol over a pair of pipes."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import logitry as lg
from samples import numbers

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

COLUMNS = ["price $ in $US", "</svg><script>a()</script>", "客户年龄（岁）", '"it\'s"']
LEVELS = ["!", "&amp;", "<b>x</b>", "$a_b^{$", "北京"]  # the first is the reference
CLASSES = ["_$5-$10", "违约", "<img src=x>"]


class Browser:
    def __init__(self, process):
        self.process, self.events, self.session = process, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        return self._wait_for(lambda message: "id" in message)["result"]

    def value(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"][
            "value"
        ]

    def open(self, path):
        """The addresses that the page asks for, and the errors that it causes."""
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while self.value("document.readyState + location.href") != "complete" + path.as_uri():
            pass
        requests = [each["request"]["url"] for each in self._heard("Network.requestWillBeSent")]
        errors = self._heard("Log.entryAdded") + self._heard("Runtime.exceptionThrown")
        return [url for url in requests if url != path.as_uri() and url[:5] != "data:"], errors

    def _heard(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def _wait_for(self, is_wanted):
        while True:
            text = bytearray()
            while (byte := self.process.stdout.read(1)) != b"\0":
                assert byte, "Chromium has stopped"
                text += byte
            if is_wanted(message := json.loads(text)):
                return message
            self.events.append(message)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe"]
    flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [f"--user-data-dir={tmp_path_factory.mktemp('profile')}", "--window-size=1000,800"]
    # Chromium reads from descriptor 3 and writes to 4, and it quits when they close.
    command = ["sh", "-c", 'exec timeout 120 chromium "$@" 3<&0 4>&1 >/dev/null 2>&1', "-", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Browser(process)
        process.terminate()


def test_the_browser_notices_requests_and_errors(browser, tmp_path):
    page = tmp_path / "broken.html"
    page.write_text('<img src="absent.png"><svg><path d="M nan 0"/></svg>')
    requests, errors = browser.open(page)
    assert requests == [(tmp_path / "absent.png").as_uri()]
    assert "Expected number" in str(errors)


@pytest.mark.parametrize(
    ("estimator", "n_classes"), [(lg.LogisticRegression, 2), (lg.LinearDiscriminantAnalysis, 3)]
)
def test_the_page_stands_alone_and_names_stay_text(browser, tmp_path, estimator, n_classes):
    X, y = numbers(600, 3, n_classes)
    rows = pd.DataFrame(dict(zip(COLUMNS, [*X.T, np.resize(LEVELS, len(y))], strict=True)))
    labels = np.array(CLASSES)[y]
    model = estimator().fit(rows[:400], labels[:400])
    model.report(rows[400:], labels[400:], tmp_path / "page.html", title="<i>Q&A</i>")

    assert browser.open(tmp_path / "page.html") == ([], [])
    assert browser.value("document.querySelectorAll('script, img, i, td b').length") == 0
    assert browser.value("document.title") == "<i>Q&A</i>"
    for place in ("td", "svg text"):
        text = browser.value(f"[...document.querySelectorAll('{place}')].map(e => e.textContent)")
        names = COLUMNS + LEVELS[1:] + CLASSES[:n_classes]
        assert [name for name in names if name not in "\n".join(text)] == []
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
