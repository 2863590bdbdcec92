"""Drives headless Chromium through its DevTools pipe, and Firefox through Marionette, with real mouse, touch and key events."""
import base64
import fcntl
import itertools
import json
import os
import socket
import subprocess
import time
from pathlib import Path

KEY_CODES = dict(Tab=9, Enter=13, Escape=27, PageUp=33, PageDown=34, End=35, Home=36, ArrowLeft=37, ArrowUp=38, ArrowRight=39, ArrowDown=40)
SHIFT = 8


class Browser:
    def wait_for(self, expression):
        deadline = time.monotonic() + 60
        while True:
            try:
                if self.value(expression):
                    return self.settle()
            except RuntimeError:
                pass  # Between two documents there is none to ask.
            if time.monotonic() > deadline:
                raise TimeoutError(expression)
            time.sleep(0.02)

    def settle(self):
        self.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))")

    def text(self, selector="body"):
        return self.value(f"document.querySelector({json.dumps(selector)}).innerText")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => each.innerText)")

    def box(self, selector):
        """Scrolls to it, and gives its place in the window."""
        element = f"document.querySelector({json.dumps(selector)})"
        self.value(f"{element}.scrollIntoView({{block: 'center'}})")
        self.settle()
        return self.value(f"{element}.getBoundingClientRect().toJSON()")

    def middle(self, selector):
        box = self.box(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, point):
        self.drag(point, point)


class Chromium(Browser):
    program = "chromium"

    def __init__(self, profile):
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()

        def place_pipes():
            for number, end in zip((3, 4), [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (commands, replies)]):
                os.dup2(end, number)

        self.process = subprocess.Popen(
            ["chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update",
             "--disable-sync", "--disable-quic", f"--user-data-dir={profile}", "--remote-debugging-pipe", *["--no-sandbox"] * (os.geteuid() == 0)],
            preexec_fn=place_pipes, close_fds=False, cwd="/", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        self.ids, self.unread, self.session, self.target, self.complaints = itertools.count(1), b"", None, None, []

    def close(self):
        self.session = None
        self.send("Browser.close")
        self.process.wait()
        os.close(self.commands)
        os.close(self.replies)

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.replies, 1 << 20)
            if not more:
                raise RuntimeError("Chromium has ended")
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def send(self, method, **params):
        command = dict(id=next(self.ids), method=method, params=params, **dict(sessionId=self.session) if self.session else {})
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != command["id"]:
            if message.get("method") in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
                self.complaints.append(message["params"])
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def open(self, url, width=1280, height=900, phone=False, dark=False):
        """In a new tab, which takes the place of the last."""
        self.session = None
        old, self.target = self.target, self.send("Target.createTarget", url="about:blank")["targetId"]
        if old:
            self.send("Target.closeTarget", targetId=old)
        self.session = self.send("Target.attachToTarget", targetId=self.target, flatten=True)["sessionId"]
        self.send("Runtime.enable")
        self.send("Log.enable")
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=2 if phone else 1, mobile=phone)
        self.send("Emulation.setTouchEmulationEnabled", enabled=phone)
        self.send("Emulation.setEmulatedMedia", features=[dict(name="prefers-color-scheme", value="dark" if dark else "light")])
        self.go(url)

    def go(self, url):
        self.send("Page.navigate", url=url)
        self.wait_for(f"location.href == {json.dumps(url)} && document.readyState == 'complete'")

    def back(self):
        history = self.send("Page.getNavigationHistory")
        earlier = history["entries"][history["currentIndex"] - 1]
        self.send("Page.navigateToHistoryEntry", entryId=earlier["id"])
        self.wait_for(f"location.href == {json.dumps(earlier['url'])} && document.readyState == 'complete'")

    def value(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def mouse(self, kind, x, y, is_down=False):
        is_move = kind == "mouseMoved"
        self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="none" if is_move and not is_down else "left", buttons=int(is_down),
                  clickCount=int(not is_move))
        self.settle()

    def drag(self, start, end):
        self.mouse("mouseMoved", *start)
        self.mouse("mousePressed", *start, is_down=True)
        if end != start:
            self.mouse("mouseMoved", *end, is_down=True)
        self.mouse("mouseReleased", *end)

    def touch(self, *points):
        """One finger, which goes down on the first point and leaves from the last."""
        for index, (x, y) in enumerate(points):
            self.send("Input.dispatchTouchEvent", type="touchMove" if index else "touchStart", touchPoints=[dict(x=x, y=y)])
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.settle()

    def press(self, *keys, shift=False):
        for key in keys:
            text = "\r" if key == "Enter" else key * (len(key) == 1)
            for kind in ("keyDown", "keyUp"):
                self.send("Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=KEY_CODES.get(key, 0), modifiers=SHIFT * shift)
        self.settle()

    def pdf(self):
        return base64.b64decode(self.send("Page.printToPDF")["data"])

    def screenshot(self, height=None):
        """Of the whole page, or of so much of its top."""
        size = self.send("Page.getLayoutMetrics")["cssContentSize"]
        clip = dict(x=0, y=0, width=size["width"], height=min(height or size["height"], size["height"]), scale=1)
        return base64.b64decode(self.send("Page.captureScreenshot", captureBeyondViewport=True, clip=clip)["data"])


class Firefox(Browser):
    program = "firefox-esr"
    KEYS = dict(Tab="\ue004", Enter="\ue006", Shift="\ue008", Escape="\ue00c", PageUp="\ue00e", PageDown="\ue00f", End="\ue010", Home="\ue011",
                ArrowLeft="\ue012", ArrowUp="\ue013", ArrowRight="\ue014", ArrowDown="\ue015")

    def __init__(self, profile):
        settings = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0, "general.smoothScroll": False, "fission.autostart": False}
        Path(profile, "user.js").write_text("".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items()))
        self.process = subprocess.Popen([self.program, "--headless", "--marionette", "--no-remote", "--profile", profile], cwd="/", env={**os.environ, "HOME": profile},
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        port, self.complaints, self.ids = Path(profile, "MarionetteActivePort"), [], itertools.count(1)
        while not (port.exists() and port.read_text()):
            if self.process.poll() is not None:
                raise RuntimeError("Firefox has ended")
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
            self.line = connection.makefile("rwb")
        self.receive()
        self.send("WebDriver:NewSession")

    def close(self):
        self.process.terminate()
        self.process.wait()
        self.line.close()

    def receive(self):
        return json.loads(self.line.read(int(b"".join(iter(lambda: self.line.read(1) or b":", b":")))))

    def send(self, method, **params):
        message = json.dumps([0, next(self.ids), method, params]).encode()
        self.line.write(b"%d:%s" % (len(message), message))
        self.line.flush()
        *_, error, result = self.receive()
        if error:
            raise RuntimeError(f"{method}: {error['message']}")
        return result

    def open(self, url, width=1280, height=900, phone=False, dark=False):
        """It is no phone, so a narrow window stands for one."""
        self.send("WebDriver:SetWindowRect", width=width, height=height)
        self.send("WebDriver:Navigate", url="about:blank")
        self.go(url)

    def go(self, url):
        self.send("WebDriver:Navigate", url=url)
        self.value("addEventListener('error', event => window.complaint = event.message)")
        self.settle()

    def back(self):
        self.send("WebDriver:Back")
        self.settle()

    def value(self, expression):
        found, complaint = self.send("WebDriver:ExecuteScript", script=f"return Promise.resolve({expression}).then(found => [found, window.complaint])", args=[])["value"]
        self.complaints += [complaint] * bool(complaint)
        return found

    def act(self, kind, *actions):
        self.send("WebDriver:PerformActions", actions=[dict(type=kind, id=kind, actions=actions)])
        self.settle()

    def mouse(self, kind, x, y):
        self.act("pointer", dict(type="pointerMove", x=round(x), y=round(y)))

    def drag(self, start, end):
        start, end = (dict(type="pointerMove", x=round(x), y=round(y)) for x, y in (start, end))
        self.act("pointer", start, dict(type="pointerDown", button=0), end, dict(type="pointerUp", button=0))

    def press(self, *keys, shift=False):
        strokes = [dict(type=kind, value=self.KEYS.get(key, key)) for key in keys for kind in ("keyDown", "keyUp")]
        self.act("key", *[dict(type="keyDown", value=self.KEYS["Shift"])] * shift, *strokes, *[dict(type="keyUp", value=self.KEYS["Shift"])] * shift)
