"""Where an archive is, and how to address it. Plain data, quick to import."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

OWN_TITLE = "ADVIEWER"
TIMEOUT_SECONDS = 30.0


class ArchiveError(Exception):
    """The message says what went wrong and, of a transfer, what did and did not arrive."""


class UnreachableArchiveError(ArchiveError):
    """No association came about, so nothing was sent or received."""


@dataclass(frozen=True)
class Archive:
    """Raises ValueError, with what to put right."""

    title: str  # its application entity's
    host: str
    port: int
    own_title: str = OWN_TITLE
    tls: bool = False  # its certificate and its name are always checked
    authority: Path | None = None  # PEM; without it, the system's authorities are trusted
    certificate: Path | None = None  # PEM with our certificate and key, if the archive asks
    timeout: float = TIMEOUT_SECONDS  # for each answer

    def __post_init__(self) -> None:
        for whose, title in (("The archive's", self.title), ("This computer's", self.own_title)):
            if not (re.fullmatch(r"[ -\[\]-~]{1,16}", title) and title.strip()):
                raise ValueError(f"{whose} AE title needs 1 to 16 plain characters, not {title!r}.")
        if not re.fullmatch(r"[\w.:%-]{1,253}", self.host, re.ASCII):
            raise ValueError(f"The host must be a name or an IP address, not {self.host!r}.")
        if not 0 < self.port < 65536:
            raise ValueError(f"The port must be from 1 to 65535, not {self.port}.")
        if (self.authority or self.certificate) and not self.tls:
            raise ValueError("Certificates are used only with TLS. Turn it on, or leave them out.")

    @property
    def protection(self) -> str:
        return "encrypted" if self.tls else "not encrypted"

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.title}@{host}:{self.port}"


@dataclass(frozen=True)
class Watch:
    """Follows a transfer from another thread, and may stop it."""

    tell: Callable[[str], object] = lambda _: None
    cancelled: threading.Event = field(default_factory=threading.Event)

    def within(self, step: str) -> "Watch":
        return Watch(lambda news: self.tell(f"{step}: {news}"), self.cancelled)


def parse_address(text: str) -> tuple[str, str, int]:
    """The title, host and port of TITLE@HOST:PORT. An IPv6 address stands in brackets."""
    found = re.fullmatch(r"(.+)@(?:\[(.+)\]|([^@:]+)):([0-9]{1,5})", text.strip())
    if not found:
        raise ValueError(f"An archive is given as TITLE@HOST:PORT, not {text!r}.")
    return found[1], found[2] or found[3], int(found[4])
