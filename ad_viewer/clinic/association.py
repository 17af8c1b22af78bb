"""A connection to an archive. We always call it: the app never listens on a port."""

import socket
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pynetdicom import AE, build_context, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext

from ad_viewer.clinic.archive import Archive, ArchiveError, UnreachableArchiveError

_VERIFICATION = "1.2.840.10008.1.1"
_REFUSALS = {  # by the first bytes of a status
    "A7": "it is out of space or resources",
    "A9": "it does not accept the content",
    "0122": "it does not take this kind of object",
    "0124": "this computer is not authorised",
}


def echo(archive: Archive) -> None:
    """The connection test. Raises ArchiveError."""
    with associate(archive, [build_context(_VERIFICATION)]) as link:
        if fault := fault_in(link.send_c_echo(), archive):
            raise ArchiveError(f"{archive} did not pass the test: {fault}.")


@contextmanager
def associate(
    archive: Archive,
    contexts: list[PresentationContext],
    roles: Sequence[Any] = (),
    handlers: Sequence[Any] = (),
) -> Iterator[Association]:
    """Raises UnreachableArchiveError."""
    entity, tls, opened = AE(archive.own_title), _tls_context(archive), []
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = archive.timeout
    entity.network_timeout = None  # a long transfer is not idleness
    entity.maximum_pdu_size = 1 << 17

    def on_open(event: Any) -> None:
        opened.append(connection := event.assoc.dul.socket.socket)
        connection.settimeout(archive.timeout)  # or a stalled archive would block for ever
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _leave_answers_to_the_caller(event.assoc.dimse)

    started = time.monotonic()
    try:
        link = entity.associate(
            archive.host,
            archive.port,
            contexts,
            archive.title,
            max_pdu=entity.maximum_pdu_size,
            ext_neg=list(roles),
            tls_args=(tls, archive.host) if tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, on_open), *handlers],
        )
    except (OSError, UnicodeError) as error:
        raise UnreachableArchiveError(f"{archive} cannot be reached: {_cause(error)}.") from error
    if not link.is_established:
        if time.monotonic() - started >= archive.timeout:
            fault = f"did not answer within {archive.timeout:g} s"
        elif not opened:
            fault = f"cannot be reached: {_why_no_connection(archive, tls)}"
        else:
            fault = _why_no_association(link, archive)
        raise UnreachableArchiveError(f"{archive} {fault}.")
    try:
        yield link
    except BaseException:
        link.abort()
        raise
    link.release()


def fault_in(status: Any, archive: Archive) -> str:
    """Why an answer is neither success, progress nor a warning. It never quotes the archive."""
    if "Status" not in status:
        return f"the connection broke, or no answer came within {archive.timeout:g} s"
    code = f"{status.Status:04X}"
    if code in ("0000", "0001", "FF00", "FF01") or code.startswith("B"):
        return ""
    reason = next((x for start, x in _REFUSALS.items() if code.startswith(start)), "it refused")
    return f"{reason} (status {code})"


def _leave_answers_to_the_caller(messages: Any) -> None:
    """On a busy machine, pynetdicom's own thread can snatch an answer that the caller awaits.

    That thread polls for requests, of which we serve none, and only the caller blocks.
    """
    take = messages.get_msg
    messages.get_msg = lambda block=False: take(block=True) if block else (None, None)


def _tls_context(archive: Archive) -> ssl.SSLContext | None:
    if not archive.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=archive.authority)
        if archive.certificate:
            context.load_cert_chain(archive.certificate, password="")  # never ask at a terminal
    except OSError as error:
        cause = (
            "it is not in PEM, or lacks a key"
            if isinstance(error, ssl.SSLError)
            else error.strerror
        )
        raise UnreachableArchiveError(f"A certificate file cannot be used: {cause}.") from error
    return context


def _why_no_connection(archive: Archive, tls: ssl.SSLContext | None) -> str:
    """pynetdicom only logs the cause, so connect once more to learn it."""
    try:
        with socket.create_connection((archive.host, archive.port), archive.timeout) as plain:
            if tls:
                tls.wrap_socket(plain, server_hostname=archive.host).close()
    except OSError as error:
        return _cause(error)
    return "the connection failed"


def _cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')})"
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return "it broke off the handshake, as one that does not use TLS on this port does"
    if isinstance(error, socket.gaierror | UnicodeError):
        return "no computer has that name"
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens on that port"
    return str(getattr(error, "strerror", None) or error).lower()


def _why_no_association(link: Association, archive: Archive) -> str:
    if link.is_rejected:
        reason = getattr(link.acceptor.primitive, "reason_str", "")
        return f"refused this computer, {archive.own_title} ({reason}). Check both AE titles"
    if link.rejected_contexts:
        return "does not offer this service"
    wish = "this computer's certificate" if archive.tls else "TLS"
    return f"closed the connection. It may be no DICOM archive, or it may want {wish}"
