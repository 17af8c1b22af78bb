"""Reads a PDF back with an independent parser."""

from pypdf import PdfReader


def pdf_text(path):
    """The text of a one-page PDF, on one line."""
    (page,) = PdfReader(path).pages
    return " ".join(page.extract_text().split())
