import pytest

from ad_viewer.clinic.worklist.store import Worklist


@pytest.fixture
def connect(tmp_path, monkeypatch):
    """Each call is another window on one store."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr("ad_viewer.clinic.cache.user_cache_path", lambda *_, **__: tmp_path / "c")
    made = []

    def connect():
        made.append(Worklist(tmp_path / "store" / "worklist.sqlite"))
        return made[-1]

    yield connect
    for each in made:
        each.close()


@pytest.fixture
def worklist(connect):
    return connect()
