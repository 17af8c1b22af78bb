import pytest

from trainer.cohort.labelling import CohortOptions, find_cohort


@pytest.fixture
def make(tmp_path):
    """A cohort of empty files: finding one reads no voxels."""

    def build(files, table=None, folds=0, name="labels.csv", beside=None, **options):
        texts = dict.fromkeys(files.split(), "") | ({name: table} if table else {}) | (beside or {})
        for file, text in texts.items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_text(text, encoding="utf-8")
        return find_cohort(tmp_path, None, CohortOptions(**options), folds)

    return build
