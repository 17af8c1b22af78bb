import numpy as np
import pytest
from PySide6.QtWidgets import QTreeWidgetItemIterator, QWidget

from ad_viewer.gui.shell.series_chooser import SeriesChooser
from ad_viewer.imaging.finding.opening import read_or_list
from tests.gui.driving import PATIENCE, click
from tests.imaging.formats.hospital import images, write

WHOLE_HEAD = np.random.default_rng(0).integers(0, 900, (60, 8, 8))


@pytest.fixture
def choose(qtbot, tmp_path):
    for number, (date, name) in enumerate(
        [("20180101", "t1_mprage"), ("20200314", "t1_mprage_gd"), ("20200314", "t1_mprage")]
    ):
        tags = {"StudyDate": date, "StudyInstanceUID": f"2.25.{date}", "SeriesNumber": number + 1}
        made = images(
            WHOLE_HEAD, SeriesInstanceUID=f"2.25.{number}", SeriesDescription=name, **tags
        )
        write(made, tmp_path / "TEST PATIENT" / str(number))
    write(images(PatientName="ZED^<b>", PatientID="9", SeriesDescription="flair"), tmp_path / "z")
    (tmp_path / "TEST.nii").touch()
    qtbot.addWidget(owner := QWidget())

    def make(**options):
        chooser = SeriesChooser(read_or_list(str(tmp_path)), owner, **options)
        chooser.open()
        return chooser

    return make


def lines(chooser):
    return [each.value().text(0).split("\n") for each in QTreeWidgetItemIterator(chooser.tree)]


def test_it_lists_patients_studies_and_series_and_offers_the_newest_plain_t1(qtbot, choose):
    chooser = choose()
    assert [line[0] for line in lines(chooser)] == [
        *("TEST PATIENT, ID TESTID-4711", "Study of 2020-03-14"),
        *("Series 2  t1_mprage_gd", "Series 3  t1_mprage"),
        *("Study of 2018-01-01", "Series 1  t1_mprage"),
        *("ZED <b>, ID 9", "Study of 2020-03-14", "Series 4  flair", "Other files", "TEST.nii"),
    ]
    best, open_button = chooser.tree.currentItem(), chooser.buttons.buttons()[0]
    qtbot.waitUntil(
        lambda: best.icon(0).pixmap(64).toImage().pixelColor(32, 32).red() > 0, timeout=PATIENCE
    )
    chooser.tree.setCurrentItem(best.parent())
    assert not open_button.isEnabled()
    chooser.tree.setCurrentItem(best)
    with qtbot.waitSignal(chooser.chosen) as chosen:
        click(open_button)
    assert chosen.args[0].endswith("PATIENT/2")


def test_it_can_hide_every_name_id_and_path(choose):
    chooser = choose(hide_identity=True)
    assert "TEST" not in str(lines(chooser)) and "ZED" not in str(lines(chooser))
    chooser.reject()
