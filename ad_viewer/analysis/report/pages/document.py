"""The PDF's pages, and the footer that ties each of them to its study. It needs no display."""

import threading
from io import BytesIO

from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, PageTemplate
from reportlab.platypus.doctemplate import ActionFlowable

from ad_viewer import __version__
from ad_viewer.analysis.report.pages.contents import Contents
from ad_viewer.analysis.report.pages.details import details
from ad_viewer.analysis.report.pages.study import running_title, study_header
from ad_viewer.analysis.report.pages.summary import summary
from ad_viewer.analysis.report.pages.volumes import change_section, volume_section
from ad_viewer.analysis.report.typesetting.blocks import GREY, NOTE, RULE, WIDTH, note
from ad_viewer.analysis.report.typesetting.fonts import REGULAR
from ad_viewer.analysis.report.wording import RESEARCH_ONLY

_LEFT, _EDGE = (A4[0] - WIDTH * mm) / 2, 9 * mm
_PAGE_NUMBER = 18 * mm
_ONE_AT_A_TIME = threading.Lock()  # ReportLab's fonts are shared, and seek as they are embedded
rl_config.useA85 = 0  # binary streams are smaller, and far quicker to write


def make_pdf(contents: Contents) -> bytes:
    has_answers = contents.result.status == "scored" or bool(contents.result.standings)
    with _ONE_AT_A_TIME:
        story = [
            *study_header(contents),
            *summary(contents),
            *volume_section(contents),
            *change_section(contents),
            *[_LeaveFirstPage()] * has_answers,
            *details(contents),
        ]
        document = _Document(pdf := BytesIO(), note(f"{running_title(contents)} | {RESEARCH_ONLY}"))
        document.build(story, canvasmaker=_CountingCanvas)
    return pdf.getvalue()


class _LeaveFirstPage(ActionFlowable):
    """If the referrer's part has run over, the details follow it with no page left half empty."""

    def apply(self, document: BaseDocTemplate) -> None:
        if document.page == 1:
            document.handle_pageBreak()


class _CountingCanvas(Canvas):
    def save(self) -> None:
        """Each page has drawn this form, which can be filled in only now."""
        count = self.getPageNumber() - 1
        for number in range(1, count + 1):
            self.beginForm(f"page{number}")
            self.setFont(REGULAR, NOTE)
            self.setFillColor(GREY)
            self.drawRightString(A4[0] - _LEFT, _EDGE + 0.27 * NOTE, f"Page {number} of {count}")
            self.endForm()
        super().save()


class _Document(BaseDocTemplate):
    def __init__(self, file: BytesIO, footer: Flowable) -> None:
        self._footer = footer
        self._rule = _EDGE + footer.wrap(WIDTH * mm - _PAGE_NUMBER, 0)[1] + 0.7 * mm
        bottom = self._rule + 1.2 * mm
        frame = Frame(_LEFT, bottom, WIDTH * mm, A4[1] - _EDGE - bottom, 0, 0, 0, 0)
        super().__init__(
            file,
            pagesize=A4,
            pageTemplates=[PageTemplate(frames=[frame])],
            title="AD Viewer report",
            creator=f"AD Viewer {__version__}",
            author="",
            subject="",
            lang="en",
            initialFontName=REGULAR,
        )

    def afterPage(self) -> None:
        self.canv.setStrokeColor(RULE)
        self.canv.setLineWidth(0.5)
        self.canv.line(_LEFT, self._rule, A4[0] - _LEFT, self._rule)
        self._footer.drawOn(self.canv, _LEFT, _EDGE)
        self.canv.doForm(f"page{self.page}")
