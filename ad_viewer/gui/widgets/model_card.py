"""A bundle's model card, read as Markdown and never as HTML."""

from pathlib import Path

from PySide6.QtGui import QTextCursor, QTextDocument
from PySide6.QtWidgets import QTextEdit

from ad_viewer.models.manifest import MODEL_CARD


class ModelCard(QTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True)
        self.document().setDocumentMargin(12)

    def show_bundle(self, model: Path) -> None:
        try:
            text = (model / MODEL_CARD).read_text(encoding="utf-8", errors="replace")
        except OSError as error:
            self.setPlainText(f"{MODEL_CARD} cannot be read: {error.strerror}.")
            return
        feature = QTextDocument.MarkdownFeature
        self.document().setMarkdown(text, feature.MarkdownDialectGitHub | feature.MarkdownNoHTML)
        self.moveCursor(QTextCursor.MoveOperation.Start)
