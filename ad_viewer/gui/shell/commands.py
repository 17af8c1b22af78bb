"""Turns the table of commands into menus and a toolbar that follow the session."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import get_args

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QWidget

from ad_viewer.gui.shell.command_table import COMMANDS, IMAGE_ONLY, MENUS, TOOLBAR, Command
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.state.view_state import Layout
from ad_viewer.imaging.scan import PLANES

Handler = Callable[[], object]


def session_handlers(session: Session) -> dict[str, Handler]:
    """The commands that need no widget."""
    view, overlay = session.view, session.overlay
    return {
        **{name: partial(view.set_options, layout=name) for name in get_args(Layout)},
        **{plane: partial(view.set_options, plane=plane) for plane in PLANES},
        "aligned": lambda: view.set_aligned(not view.is_aligned),
        "radiological": lambda: view.set_options(radiological=not view.radiological),
        "crosshair": lambda: view.set_options(crosshair=not view.crosshair),
        "ruler": lambda: view.set_options(measuring=not view.measuring),
        "heatmap": lambda: overlay.set_style(visible=not overlay.visible),
        "template": lambda: overlay.set_style(template=not overlay.template),
        "auto_contrast": view.auto_contrast,
        "zoom_fit": view.zoom_reset.emit,
        "next": partial(view.step, 1),
        "previous": partial(view.step, -1),
        "next_ten": partial(view.step, 10),
        "previous_ten": partial(view.step, -10),
        "hottest": session.go_to_heat,
        "only_slice": partial(session.choose_current_slice, toggle=False),
        "toggle_slice": partial(session.choose_current_slice, toggle=True),
        "default_slices": session.analysis.select_default,
    }


class Actions(QObject):
    def __init__(
        self, window: QMainWindow, session: Session, images: QWidget, own: Mapping[str, Handler]
    ) -> None:
        super().__init__(window)
        self._session = session
        handlers = {**session_handlers(session), **own}
        self._actions = {name: self._make(c, handlers[name]) for name, c in COMMANDS.items()}
        for name in IMAGE_ONLY:
            self[name].setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            images.addAction(self[name])

        self.menus: dict[str, QMenu] = {}
        for title, commands in MENUS.items():
            menu = self.menus[title] = window.menuBar().addMenu(title)
            for command in commands:
                menu.addAction(self[command.name]) if command else menu.addSeparator()

        self.toolbar = window.addToolBar("Main")
        self.toolbar.setMovable(False)
        self.toolbar.toggleViewAction().setVisible(False)
        for group in TOOLBAR:
            if group is TOOLBAR[-1]:
                gap = QWidget()
                gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
                self.toolbar.addWidget(gap)
            elif group is not TOOLBAR[0]:
                self.toolbar.addSeparator()
            self.toolbar.addActions([self[name] for name in group])

        view = session.view
        for signal in (
            *(view.space_changed, view.options_changed),
            *(session.analysis.changed, session.overlay.style_changed),
        ):
            signal.connect(self._follow)
        self._follow()

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def _make(self, command: Command, handler: Handler) -> QAction:
        action = QAction(command.text, self)
        action.setCheckable(command.checkable)
        action.setShortcuts([QKeySequence(key) for key in command.keys])
        action.setIconText(command.button or command.text)
        action.setToolTip("  ".join((command.text.rstrip("…"), *command.keys[:1])))
        action.triggered.connect(lambda: handler())
        return action

    def _follow(self) -> None:
        view, analysis, overlay = self._session.view, self._session.analysis, self._session.overlay
        have = {
            "": True,
            "scan": view.scan,
            "alignment": view.aligned,
            "result": view.scan and analysis.result,
            "score": view.scan and analysis.scored,
        }
        for name, command in COMMANDS.items():
            self[name].setEnabled(bool(have[command.needs]))
        for name, checked in {
            **{name: name == view.layout for name in get_args(Layout)},
            **{plane: plane == view.plane for plane in PLANES},
            "aligned": view.is_aligned,
            "radiological": view.radiological,
            "crosshair": view.crosshair,
            "ruler": view.measuring,
            "heatmap": overlay.visible,
            "template": overlay.template,
        }.items():
            self[name].setChecked(checked)
