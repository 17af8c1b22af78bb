"""Reads a PDF back with an independent parser."""

from pypdf import PdfReader


def pdf_pages(file):
    """The text of each page, on one line."""
    return [" ".join(page.extract_text().split()) for page in PdfReader(file).pages]


def pdf_text(file):
    return " ".join(pdf_pages(file))
