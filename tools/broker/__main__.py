"""`make broker`: runs in the foreground on the port of `STREAMPROC_BROKER`, and keeps nothing after."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.broker import Broker, is_listening, missing_tools

port = int((os.environ.get("STREAMPROC_BROKER") or "localhost:9092").rpartition(":")[2])
if missing := missing_tools():
    sys.exit(f"Kafka needs Java 17 or newer and Maven. Not found: {', '.join(missing)}")
if is_listening(port):
    sys.exit(f"Port {port} is taken. Choose another with STREAMPROC_BROKER=localhost:PORT")
signal.signal(signal.SIGTERM, signal.default_int_handler)
with suppress(KeyboardInterrupt), TemporaryDirectory() as folder, Broker(Path(folder), port) as broker:
    print(f"Kafka is listening on {broker.address}. Ctrl-C stops it and deletes its data.", flush=True)
    sys.exit(broker.process.wait())
