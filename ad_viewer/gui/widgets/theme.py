"""The dark look that every window shares."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from ad_viewer.analysis.drawing.palette import class_colour as class_colour

CANVAS = "#000000"
BACKGROUND = "#14171c"
PANEL = "#1c2027"
CONTROL = "#2a303a"
BORDER = "#363d49"
TEXT = "#e4e8ee"
MUTED = "#9aa4b2"
DISABLED = "#5f6876"
ACCENT = "#56b4e9"
SELECTED = "#24506e"
GOOD = "#4cc9a0"
WARNING = "#f0b84d"
ERROR = "#f2837a"
ATROPHY = "#e9a0ff"  # the palette's ABNORMAL, light enough to read

_STYLE = f"""
QLabel[role="title"] {{ font-size: 20pt; font-weight: 600; }}
QLabel[role="headline"] {{ font-size: 11pt; font-weight: 600; }}
QLabel[role="doubt"] {{ font-size: 11pt; font-weight: 600; color: {WARNING}; }}
QLabel[role="heading"] {{ color: {MUTED}; font-weight: 600; }}
QLabel[role="strong"] {{ font-weight: 600; }}
QLabel[role="muted"] {{ color: {MUTED}; }}
QLabel[role="small"] {{ color: {MUTED}; font-size: 8pt; }}
QLabel[role="chosen"] {{ color: {ACCENT}; font-size: 8pt; }}
QLabel[role="good"] {{ color: {GOOD}; }}
QLabel[role="warning"] {{ color: {WARNING}; }}
QLabel[role="error"] {{ color: {ERROR}; }}
QFrame[role="card"] {{ background: {PANEL}; border-radius: 6px; }}
QPushButton {{ background: {CONTROL}; border: 1px solid {BORDER}; border-radius: 4px;
               padding: 4px 10px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {ACCENT}; }}
QPushButton:pressed, QPushButton:checked {{ background: {SELECTED}; }}
QPushButton[role="primary"] {{ background: {ACCENT}; color: {BACKGROUND}; font-weight: 600; }}
QPushButton[role="link"] {{ background: none; border-color: transparent; color: {ACCENT}; }}
QPushButton[role="link"]:hover, QPushButton[role="link"]:focus {{ border-color: {BORDER}; }}
QPushButton[role="grade"] {{ padding: 2px 12px; }}
QPushButton[role="grade"]:checked {{ background: {ACCENT}; color: {BACKGROUND}; }}
QPushButton:disabled {{ background: {PANEL}; color: {DISABLED}; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QToolBar {{ background: {PANEL}; border: none; padding: 3px; spacing: 2px; }}
QToolBar::separator {{ background: {BORDER}; width: 1px; margin: 4px 6px; }}
QToolBar > QToolButton {{ border: none; border-radius: 4px; padding: 4px 6px; }}
QToolBar > QToolButton:hover {{ background: {CONTROL}; }}
QToolBar > QToolButton:checked {{ background: {SELECTED}; }}
QToolBar > QToolButton:disabled {{ background: none; }}
QSlider::groove:horizontal {{ background: {BORDER}; height: 4px; border-radius: 2px; }}
QSlider::handle:horizontal {{ background: {MUTED}; width: 12px; margin: -4px 0;
                              border-radius: 6px; }}
QSlider::handle:horizontal:hover, QSlider::handle:horizontal:focus {{ background: {ACCENT}; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {BORDER}; }}
QTabBar::tab {{ color: {MUTED}; padding: 6px 10px; border-bottom: 2px solid transparent; }}
QTabBar::tab:disabled {{ color: {BORDER}; }}
QTabBar::tab:selected {{ color: {TEXT}; border-bottom-color: {ACCENT}; }}
QHeaderView::section {{ background: {PANEL}; color: {MUTED}; border: none; padding: 3px 6px; }}
QMenu {{ background: {PANEL}; border: 1px solid {BORDER}; }}
QMenu::item:selected {{ background: {SELECTED}; }}
QStatusBar {{ background: {PANEL}; }}
QStatusBar::item {{ border: none; }}
QCheckBox::indicator:unchecked, QRadioButton::indicator:unchecked {{
    background: {PANEL}; border: 1px solid {DISABLED}; width: 12px; height: 12px; }}
QRadioButton::indicator:unchecked {{ border-radius: 7px; }}
QToolTip {{ background: {CONTROL}; color: {TEXT}; border: 1px solid {BORDER}; padding: 4px; }}
"""


def apply_theme(app: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(CONTROL), QColor(BACKGROUND))
    for part, colour in {
        role.Base: PANEL,
        role.AlternateBase: BACKGROUND,
        role.PlaceholderText: DISABLED,
        role.Highlight: SELECTED,
        role.Accent: ACCENT,
        role.Link: ACCENT,
    }.items():
        palette.setColor(part, QColor(colour))
    for part in (role.WindowText, role.Text, role.ButtonText, role.HighlightedText):
        palette.setColor(part, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor(DISABLED))
    app.setStyle("Fusion")
    app.setPalette(palette)
    app.setStyleSheet(_STYLE)
