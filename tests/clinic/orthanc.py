"""A real Orthanc, reachable on this machine's loopback alone.

Debian's build has no setting for the address of its DICOM port, and listens on all. So it runs in
a network namespace of its own, which has nothing but a loopback, behind `orthanc_relay.py`.
"""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from pydicom.dataset import Dataset
from pynetdicom import AE, build_context
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelFind as FIND

from ad_viewer.clinic.archive import Archive
from tests.dicom_heads import program

INNER_PORT = 4242


class Orthanc:
    def __init__(self, folder, **settings):
        self.port, self.pid, self._folder = 0, None, folder
        (folder / "orthanc.json").write_text(
            json.dumps(
                {
                    "StorageDirectory": str(folder / "storage"),
                    "HttpServerEnabled": False,
                    "DicomAet": "PACS",
                    "DicomPort": INNER_PORT,
                    "DicomCheckCalledAet": True,
                    "DicomAlwaysAllowFind": True,
                    "DicomAlwaysAllowGet": True,
                    "DefaultEncoding": "Utf8",
                    "SyncStorageArea": False,
                }
                | settings
            )
        )

    @property
    def archive(self):
        return Archive("PACS", "127.0.0.1", self.port)

    def start(self):
        """On the same port as before, and with what it had stored."""
        alone = [program("unshare"), "--user", "--map-root-user", "--net"]
        if subprocess.run([*alone, "true"], capture_output=True).returncode:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs network namespaces")
        relay = [sys.executable, Path(__file__).with_name("orthanc_relay.py")]
        inside = [INNER_PORT, program("ip"), program("Orthanc"), self._folder / "orthanc.json"]
        log = self._folder / "orthanc.log"
        with socket.create_server(("127.0.0.1", self.port)) as door, log.open("w") as errors:
            self.port = door.getsockname()[1]
            self._relay = subprocess.Popen(
                list(map(str, [*alone, *relay, door.fileno(), *inside])),
                stdout=subprocess.PIPE,
                stderr=errors,
                pass_fds=[door.fileno()],
            )
        with self._relay.stdout as news:
            line = news.readline()
        assert line, log.read_text()
        self.pid = int(line)
        return self

    def kill(self):
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            self.pid = None
            self._relay.wait()

    def store(self, images):
        link = self._associate(
            build_context(images[0].SOPClassUID, images[0].file_meta.TransferSyntaxUID)
        )
        assert [link.send_c_store(image).Status for image in images] == [0] * len(images)
        link.release()

    def modalities(self, study_uid):
        """Of each object in a study, asked for without the app's own client."""
        query, link = Dataset(), self._associate(build_context(FIND))
        query.update({"QueryRetrieveLevel": "IMAGE", "StudyInstanceUID": study_uid})
        query.update({"SOPInstanceUID": "", "Modality": ""})
        found = [match.Modality for _, match in link.send_c_find(query, FIND) if match]
        link.release()
        return sorted(found)

    def _associate(self, context):
        link = AE().associate("127.0.0.1", self.port, [context], "PACS")
        link.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return link


@pytest.fixture
def orthanc(tmp_path_factory, monkeypatch):
    """Empty, and with an empty cache of fetched series."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    server = Orthanc(tmp_path_factory.mktemp("orthanc")).start()
    yield server
    server.kill()
