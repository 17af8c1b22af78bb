"""What the PDF holds and where: a page for the referrer, and one of technical detail."""
