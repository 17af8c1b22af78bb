"""Where the archive is, with a test of the connection."""

from PySide6.QtWidgets import (
    QCheckBox,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.clinic.archive import OWN_TITLE, TIMEOUT_SECONDS, Archive
from ad_viewer.clinic.association import echo
from ad_viewer.gui.archive.errand import ErrandDialog
from ad_viewer.gui.archive.remembered import remember_archive, remembered_archive
from ad_viewer.gui.widgets.controls import button, plain_label
from ad_viewer.gui.widgets.path_field import PathField

_PEM = "Certificates (*.pem *.crt);;All files (*)"


class SetupDialog(ErrandDialog):
    def __init__(self, parent: QWidget | None) -> None:
        super().__init__("Set up the archive", parent)
        self.resize(600, 420)
        self.title, self.own_title = QLineEdit(maxLength=16), QLineEdit(OWN_TITLE, maxLength=16)
        self.host = QLineEdit(placeholderText="A name or an IP address")
        self.port = QSpinBox(minimum=1, maximum=65535, value=104)
        self.timeout = QSpinBox(minimum=1, maximum=600, value=int(TIMEOUT_SECONDS), suffix=" s")
        self.tls = QCheckBox("Encrypt with TLS, and check the archive's certificate")
        self.authority = PathField("Authority", "Optional: in place of the system's", _PEM)
        self.certificate = PathField("Own certificate", "Optional: with its key, as PEM", _PEM)
        self.test = button("Test the connection", self._test)
        kind = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kind.Save | kind.Cancel)
        self.buttons.addButton(self.test, QDialogButtonBox.ButtonRole.ResetRole)
        self.buttons.accepted.connect(self._save)
        self.buttons.rejected.connect(self.reject)

        form = QFormLayout()
        for name, widget in {
            "Archive's AE title": self.title,
            "Host": self.host,
            "Port": self.port,
            "This computer's AE title": self.own_title,
            "Wait for an answer": self.timeout,
            "": self.tls,
            "Trusted authority": self.authority,
            "Own certificate": self.certificate,
        }.items():
            form.addRow(name, widget)
        column = QVBoxLayout(self)
        hint = "Its administrator must allow this computer's AE title C-FIND, C-GET and C-STORE."
        column.addWidget(plain_label(hint, "muted"))
        column.addLayout(form)
        column.addWidget(self.status, 1)
        column.addWidget(self.buttons)

        if known := remembered_archive():
            self.title.setText(known.title)
            self.host.setText(known.host)
            self.port.setValue(known.port)
            self.own_title.setText(known.own_title)
            self.timeout.setValue(int(known.timeout))
            self.tls.setChecked(known.tls)
            self.authority.line.setText(str(known.authority or ""))
            self.certificate.line.setText(str(known.certificate or ""))
        lines = [each.textChanged for each in self.findChildren(QLineEdit)]
        for edited in (*lines, self.tls.toggled):
            edited.connect(self._edited)
        self.enable()

    def enable(self) -> None:
        for field in (self.authority, self.certificate):
            field.setEnabled(self.tls.isChecked())

    def _edited(self) -> None:
        """A test speaks only for the values that it was run with."""
        self.abandon()
        self.say("")
        self.enable()

    def _archive(self) -> Archive | None:
        tls = self.tls.isChecked()
        try:
            return Archive(
                self.title.text().strip(),
                self.host.text().strip(),
                self.port.value(),
                self.own_title.text().strip(),
                tls,
                self.authority.path if tls else None,
                self.certificate.path if tls else None,
                self.timeout.value(),
            )
        except ValueError as error:
            self.say(str(error), "error")
            return None

    def _test(self) -> None:
        if archive := self._archive():
            answers = f"{archive} answers. The connection is {archive.protection}."
            self.run(
                f"Calling {archive}…", lambda _: echo(archive), lambda _: self.say(answers, "good")
            )

    def _save(self) -> None:
        if archive := self._archive():
            remember_archive(archive)
            self.accept()
