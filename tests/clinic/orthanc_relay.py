"""Runs inside Orthanc's network namespace: `orthanc_relay.py SOCKET PORT IP ORTHANC CONFIG`.

It starts Orthanc, and passes on the connections of a socket that listens on the loopback outside.
"""

import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress


def pump(source, sink):
    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def relay(door, port):
    while True:
        outside, inside = door.accept()[0], socket.create_connection(("127.0.0.1", port))
        for ends in ((outside, inside), (inside, outside)):
            threading.Thread(target=pump, args=ends, daemon=True).start()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    door, port, ip, *command = sys.argv[1:]
    subprocess.run([ip, "link", "set", "lo", "up"], check=True)
    orthanc = subprocess.Popen(command, stdout=sys.stderr)
    while orthanc.poll() is None and not listening(int(port)):
        time.sleep(0.05)
    if orthanc.poll() is None:
        arguments = socket.socket(fileno=int(door)), int(port)
        threading.Thread(target=relay, args=arguments, daemon=True).start()
        print(orthanc.pid, flush=True)
    orthanc.wait()
