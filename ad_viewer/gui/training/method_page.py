"""The second page: fine-tune, a built-in or saved recipe, or members and fusion of one's own."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QGridLayout,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.gui.training.parts import WizardPage
from ad_viewer.gui.widgets.controls import fill_combo, plain_label, show_text
from ad_viewer.gui.widgets.forms import Chooser, scrolling
from ad_viewer.gui.widgets.path_field import PathField
from ad_viewer.models.fusion import REQUIRED_RULES
from ad_viewer.runtime.files import BUNDLED_MODEL
from trainer.jobs.command import Method, override
from trainer.recipes.loading import RecipeError, builtin_recipes, load_recipe

PUBLISHED = ("hybrid-stacking", "mosaic-boosting", "crop-averaging", "feature-fusion", "few-shot")
MEMBERS = {
    "resnet18.a1_in1k": ("ResNet-18", "Small and fast; a sound first choice."),
    "mobilenetv2_100.ra_in1k": ("MobileNetV2", "The lightest, built for phones."),
    "efficientnet_b0.ra_in1k": ("EfficientNet-B0", "Light, and unlike the ResNets in its errors."),
    "resnet50.a1_in1k": ("ResNet-50", "Deeper, with richer features, at twice the time."),
    "densenet201.tv_in1k": ("DenseNet-201", "Carries fine detail through all its layers; slow."),
    "inception_v3.tv_in1k": ("Inception-V3", "Looks at several scales at once."),
    "vgg16.tv_in1k": ("VGG-16", "Plain and old; the slowest, and a large download."),
}
FUSIONS = {
    "mean": ("Mean", "Averages the members; the safest for a small cohort."),
    "vote": ("Vote", "Each member gets one vote."),
    "weighted": ("Learned weights", "Trusts the members that did best on unseen subjects."),
    "inverse_covariance": (
        "Error weights",
        "Favours members whose errors are small and their own.",
    ),
    "stacked": ("Logistic stacking", "A small model learns how to combine the members."),
    "blend": ("Blend", "Half learned weights, half stacking."),
    "mlp": ("Network stacking", "A small network combines them; needs hundreds of subjects."),
    "forest": ("Random forest", "Many trees combine them; needs hundreds of subjects."),
    "boosting": ("Gradient boosting", "Trees correct one another; needs hundreds of subjects."),
}
_FIRST_TICKED = 2


class MethodPage(WizardPage):
    title = "Method"
    intro = "Choose how to train. If in doubt, keep the first."

    def __init__(self, model_in_use: Callable[[], Path]) -> None:
        super().__init__()
        self._model_in_use = model_in_use
        self.options: dict[str, QRadioButton] = {}
        self._sentences: dict[str, QWidget] = {}
        self._group = QButtonGroup(self)
        content = QWidget()
        self._grid = QGridLayout(content)
        self._grid.setSpacing(12)
        self._grid.setColumnStretch(1, 1)
        self._offer(
            "bundled",
            "Fine-tune the bundled ensemble",
            "Adapts the model that came with the app to your scans. It needs the fewest subjects, "
            "and no download.",
        )
        self._offer(
            "in use", "Fine-tune the model in use", "Starts from the viewer's present model."
        )
        descriptions = builtin_recipes()
        self._offer("quick", "A quick first look", descriptions["quick"])
        self._heading("Published methods")
        for name in PUBLISHED:
            self._offer(name, name, descriptions[name])
        self._heading("Your own")
        self._offer(
            "saved", "Load a saved recipe", "One from the review page, or a run's recipe.toml."
        )
        self._saved = self._saved_choices()
        self._grid.addWidget(self._saved, self._grid.rowCount(), 0, 1, 2)
        self._offer(
            "own",
            "Choose members and fusion",
            "Each member is a network that scores the hippocampi; fusion joins their answers.",
        )
        self._own = self._own_choices()
        self._grid.addWidget(self._own, self._grid.rowCount(), 0, 1, 2)
        self._grid.setRowStretch(self._grid.rowCount(), 1)
        self._area = scrolling(content)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._area)
        self._group.buttonToggled.connect(self._follow)
        self.options["bundled"].setChecked(True)

    @property
    def chosen(self) -> str:
        return next(key for key, option in self.options.items() if option.isChecked())

    @property
    def complete(self) -> bool:
        if self.chosen == "saved":
            return self.file.path is not None and not self.file_fault.text()
        return self.chosen != "own" or any(box.isChecked() for box in self.members.values())

    @property
    def method(self) -> Method:
        if self.chosen in ("quick", *PUBLISHED):
            return Method(self.chosen)
        if self.chosen == "saved":
            base = self._model_in_use() if self.from_model.isChecked() else None
            return Method(str(self.file.path), base)
        if self.chosen != "own":
            return Method(
                "default", BUNDLED_MODEL if self.chosen == "bundled" else self._model_in_use()
            )
        ticked = [name for name, box in self.members.items() if box.isChecked()]
        rule = self.fusion.currentData()
        changes: dict[str, object] = {
            # The tiles are small, so each backbone stops while its map still has some detail.
            "members": [{"backbones": [name], "stride": 16} for name in ticked],
            "fusion.default": rule,
        }
        if rule not in REQUIRED_RULES:
            changes["fusion.extra"] = [rule]
        return Method("default", None, tuple(override(*change) for change in changes.items()))

    def enter(self) -> None:
        other = self._model_in_use() != BUNDLED_MODEL
        for widget in (self.options["in use"], self._sentences["in use"]):
            widget.setVisible(other)
        if self.chosen == "in use" and not other:
            self.options["bundled"].setChecked(True)
        self._check_file()

    def _heading(self, text: str) -> None:
        self._grid.addWidget(plain_label(text, "heading"), self._grid.rowCount(), 0, 1, 2)

    def _offer(self, key: str, title: str, sentence: str) -> None:
        row = self._grid.rowCount()
        self.options[key], self._sentences[key] = (
            QRadioButton(title),
            plain_label(sentence, "muted"),
        )
        self._group.addButton(self.options[key])
        self._grid.addWidget(self.options[key], row, 0)
        self._grid.addWidget(self._sentences[key], row, 1)

    def _saved_choices(self) -> QWidget:
        panel = QWidget()
        self.file = PathField("Recipe file", "A recipe's .toml file", "Recipes (*.toml)")
        self.file.line.textChanged.connect(self._check_file)
        self.file_fault = plain_label(role="error")
        self.file_fault.setMinimumWidth(1)
        self.from_model = QCheckBox("Fine-tune the model in use, in place of the recipe's members")
        column = QVBoxLayout(panel)
        column.setContentsMargins(24, 0, 0, 0)
        for widget in (self.file, self.file_fault, self.from_model):
            column.addWidget(widget)
        return panel

    def _check_file(self) -> None:
        try:
            if path := self.file.path:
                load_recipe(path)
            show_text(self.file_fault, "")
        except (RecipeError, OSError) as error:
            show_text(self.file_fault, str(error))
        self.changed.emit()

    def _own_choices(self) -> QWidget:
        panel = QWidget()
        grid = QGridLayout(panel)
        grid.setContentsMargins(24, 0, 0, 0)
        grid.setColumnStretch(1, 1)
        self.members = {name: QCheckBox(title) for name, (title, _) in MEMBERS.items()}
        for row, (name, box) in enumerate(self.members.items()):
            box.setChecked(row < _FIRST_TICKED)
            box.toggled.connect(self.changed)
            grid.addWidget(box, row, 0)
            grid.addWidget(plain_label(MEMBERS[name][1], "muted"), row, 1)
        self.fusion, sentence = Chooser("Fusion"), plain_label(role="muted")
        self.fusion.currentIndexChanged.connect(
            lambda: sentence.setText(FUSIONS[self.fusion.currentData()][1])
        )
        fill_combo(self.fusion, {rule: f"Fusion: {t}" for rule, (t, _) in FUSIONS.items()}, "mean")
        grid.addWidget(self.fusion, len(MEMBERS), 0)
        grid.addWidget(sentence, len(MEMBERS), 1)
        return panel

    def _follow(self, _: object, checked: bool) -> None:
        if checked:
            self._own.setVisible(self.chosen == "own")
            self._saved.setVisible(self.chosen == "saved")
            self.changed.emit()
