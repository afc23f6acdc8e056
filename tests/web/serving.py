"""A real `ctxproxy ui`, and a Chromium to look at it with."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from ctxproxy.project import Project
from ctxproxy.web.server import Server
from tests.support.project import CTXPROXY

_FLAGS = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@dataclass
class Ui:
    url: str
    process: subprocess.Popen | None = None

    def __post_init__(self):
        self.origin, self.token = self.url.split("/?token=")

    def request(self, method, path, **options):
        # The page is plain HTTP, and loading the certificates takes longer than the request.
        return httpx.request(method, self.origin + path, trust_env=False, verify=False, timeout=60, **options)

    def get(self, path, status=200, **query):
        return self._checked("GET", path, status, params=query)

    def post(self, path, status=200, **body):
        return self._checked("POST", path, status, json=body)

    def confirm(self, path, **body):
        return self.post(path, **body, confirm=self.post(path, **body)["fingerprint"])

    def _checked(self, method, path, status, **options):
        response = self.request(method, f"/api/{path}", headers={"authorization": f"Bearer {self.token}"}, **options)
        assert response.status_code == status, response.text
        return response.json()


@contextmanager
def serving(folder, env, words=("ui",)):
    process = subprocess.Popen(
        [*CTXPROXY, *words, "--port", "0"], cwd=folder, env=env, stdout=subprocess.PIPE, text=True
    )
    try:
        yield Ui(next(line for line in process.stdout if line.startswith("http://")).strip(), process)
    finally:
        process.terminate()
        process.communicate(timeout=30)


@contextmanager
def serving_in_thread(live):
    """Quicker to start than a process."""
    with live.app() as app:
        server = Server(Project(app, live.dir), 0, [])
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield Ui(server.url)
        finally:
            server.stop()
            thread.join()


@contextmanager
def chromium():
    """The one that scripts/install-browser found or installed."""
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def console_errors(page):
    """A list that grows with each one."""
    errors = []
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: errors.append(error.stack or str(error)))
    return errors
