"""Real mouse and key events, for tests that use the window as a person would."""

import numpy as np
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

LEFT, MIDDLE, RIGHT = Qt.LeftButton, Qt.MiddleButton, Qt.RightButton
PATIENCE = 180_000


def open_scan(qtbot, window, source):
    window.open_scan(source)
    wait_for_scan(qtbot, window)


def wait_for_scan(qtbot, window):
    qtbot.waitUntil(lambda: not window.session.reading, timeout=PATIENCE)
    QApplication.processEvents()


def answer(window, reply):
    window.session.analysis.worker.replied.emit(reply)
    QApplication.processEvents()


def press(window, keys):
    QTest.keySequence(window.focusWidget() or window, QKeySequence(keys))
    QApplication.processEvents()


def click(widget, where=None, button=LEFT, modifier=Qt.NoModifier):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, button, modifier, where or widget.rect().center())
    QApplication.processEvents()


def tick(box):
    click(box, QPoint(8, box.height() // 2))


def double_click(widget, where):
    """Through the window system, which sends the whole sequence of presses and releases."""
    top = widget.window()
    QTest.mouseDClick(top.windowHandle(), LEFT, Qt.NoModifier, widget.mapTo(top, where))
    QApplication.processEvents()


def drag(widget, start, end, button=LEFT, modifier=Qt.NoModifier):
    QTest.mousePress(widget, button, modifier, start)
    QTest.mouseMove(widget, end)
    QTest.mouseRelease(widget, button, modifier, end)


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    for kind, point in ((QDragEnterEvent, QPoint), (QDropEvent, QPointF)):
        event = kind(point(300, 300), Qt.CopyAction, data, LEFT, Qt.NoModifier)
        QApplication.sendEvent(window, event)


def wheel(widget, notches, modifier=Qt.NoModifier, where=None):
    at = QPointF(where or widget.rect().center())
    turn = QPoint(0, round(120 * notches))
    event = QWheelEvent(
        at, widget.mapToGlobal(at), QPoint(), turn, Qt.NoButton, modifier, Qt.NoScrollPhase, False
    )
    QApplication.sendEvent(widget, event)


def choose(combo, row):
    combo.setFocus()
    step = row - combo.currentIndex()
    for _ in range(abs(step)):
        QTest.keyClick(combo, Qt.Key_Down if step > 0 else Qt.Key_Up)
    assert combo.currentIndex() == row


def click_tool(window, name):
    click(window.commands.toolbar.widgetForAction(window.commands[name]))


def click_menu(window, name):
    action = window.commands[name]
    menu = next(menu for menu in window.commands.menus.values() if action in menu.actions())
    menu.popup(window.pos())
    click(menu, menu.actionGeometry(action).center())


def open_tab(window, title):
    """Slices and Regions are the parts of the Evidence tab."""
    if title in ("Slices", "Regions"):
        part = getattr(open_tab(window, "Evidence"), title.lower())
        window.side.tabs.currentWidget().ensureWidgetVisible(part)
        return part
    bar = window.side.tabs.tabBar()
    click(bar, bar.tabRect(list(window.side.pages).index(title)).center())
    return window.side.pages[title].content


def shown_dialog(window, kind):
    (dialog,) = [dialog for dialog in window.findChildren(kind) if dialog.isVisible()]
    return dialog


def pick_file(qtbot, window, path):
    """Type a path into the open file dialog."""
    name = shown_dialog(window, QFileDialog).findChild(QLineEdit, "fileNameEdit")
    name.setText(str(path))
    QTest.keyClick(name, Qt.Key_Return)
    qtbot.waitUntil(lambda: not (window.chores.busy or window.session.reading), timeout=PATIENCE)
    with qtbot.waitActive(window):
        window.activateWindow()


def pixels(widget):
    """(row, column, RGB) of what the widget shows."""
    image = widget.grab().toImage().convertToFormat(QImage.Format_RGBA8888)
    return (
        np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)
    )


def hot_pixels(widget):
    """Where the warm heat is: nothing else is redder than both green and blue."""
    shown = pixels(widget)
    return shown[..., 0] > np.maximum(shown[..., 1], shown[..., 2]) + 12
