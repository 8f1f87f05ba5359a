"""The warm device: probe it; if it is not ready, kill and boot it once."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from gates.findings import Finding, Result
from gates.repo.digests import digest

from ..model import BoxError, Device
from ..ssh.link import Command, Link, script
from . import commands
from .commands import Checkout
from .locking import lock_path


@dataclass(frozen=True)
class DeviceControl:
    link: Link
    checkout: Checkout
    device: Device

    def ensure(self, say: Callable[[str], object]) -> str:
        """Returns how it came to be ready."""
        if (fault := self.fault()) is None:
            return "warm"
        say(f"the device on {self.link.name} is not ready ({fault}); killing and booting it")
        self.kill()
        log = f"{self.link.workdir}/device-{self.link.name}{self.link.suffix}.log"
        boot = self._command("boot")
        boot = replace(boot, env={**boot.env, "GATES_DEVICE": self._mark})
        self.link.call("boot", log, boot.cwd, *boot.setting, *boot.argv)
        began = time.monotonic()
        while True:
            status, said = (
                field.decode(errors="replace").strip() for field in self.link.call("boot_state", log)
            )
            left = self.device.boot_timeout - (time.monotonic() - began)
            if status not in ("", "0"):
                fault = f"its boot command exited with status {status}"
            elif left <= 0:
                fault = f"it was not ready after {self.device.boot_timeout:g}s ({fault})"
            elif (fault := self.fault(left)) is None:
                return "booted"
            else:
                time.sleep(min(0.05 + (time.monotonic() - began) / 10, 2))
                continue
            self.kill()
            message = f"the device on {self.link.name} did not boot: {fault}; see {log} there"
            raise BoxError("device:down", f"{message}\n{said}".strip())

    def fault(self, at_most: float = float("inf")) -> str | None:
        """Why it is not ready."""
        probe = self._command("ready")
        deadline = min(probe.timeout or self.device.probe_timeout, max(at_most, 1))
        status, said = self.link.quietly(replace(probe, timeout=deadline), spare=True)
        if status is None:
            return f"its probe did not answer in {deadline:.3g}s"
        if status == 0:
            return None
        return said.splitlines()[-1] if said else f"its probe exited with status {status}"

    def kill(self) -> None:
        """A hung device ignores its kill command, so all that its boot started is ended too."""
        kill = self._command("kill")
        self.link.quietly(replace(kill, timeout=kill.timeout or self.device.probe_timeout), spare=True)
        self.link.call("end_marked", f"GATES_DEVICE={self._mark}")

    def checked(self, result: Result) -> Result:
        """Whatever a step found on a device that did not last through it says nothing about the code."""
        if (fault := self.fault()) is None:
            return result
        message = (
            f"the device on {self.link.name} was not ready after the step ({fault}), so it proves nothing"
        )
        parts = tuple(replace(part, verdict="inconclusive", note="") for part in result.parts)
        findings = (Finding("device:lost", message), *result.findings)
        return replace(result, verdict="inconclusive", findings=findings, parts=parts)

    def lacking(self) -> list[str]:
        """The programs of a preset that the box does not have."""
        if self.device.ready:
            return []
        return self.link.quietly(replace(self._command("lacking"), timeout=30))[1].split()

    @property
    def _mark(self) -> str:
        """Runners with different locks have different devices, even if one entry boots them all."""
        device = self.device
        return digest((lock_path(self.link), device.android, device.port, device.ios, device.boot))[:16]

    def _command(self, role: str) -> Command:
        device, link = self.device, self.link
        if name := getattr(device, role, None):
            return commands.command(link, self.checkout, self.checkout.step(name))
        return preset(link, role, *(device.args if role == "boot" else ()))


def preset(link: Link, role: str, *more: str) -> Command:
    """A role of the Android or iOS script."""
    device = link.runner.device or Device()
    if device.android:
        argv = ["sh", "-c", script("android"), "android", role, device.android, str(device.port), *more]
    else:
        argv = ["sh", "-c", script("ios"), "ios", role, device.ios or ""]
    return link.command(argv, link.workdir)
