import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pooch
import pytest

from graph_reg import GraphRegError
from graph_reg.data.download import RawFile, raw_folder

CONTENT = b"graph" * 10_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.delenv("GRAPH_REG_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.body = 0, CONTENT
        url = f"http://127.0.0.1:{running.server_port}/toy.bin"
        running.files = [RawFile("Toy/raw/toy.bin", hashlib.sha256(CONTENT).hexdigest(), url)]
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def test_concurrent_callers_share_one_download_with_a_progress_bar(server, capsys):
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(raw_folder, [server.files] * 4))
    assert (folder / "toy.bin").read_bytes() == CONTENT
    assert server.requests == 1
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("body", [CONTENT[:1000], CONTENT.upper()], ids=["cut off", "altered"])
def test_a_bad_download_leaves_nothing_and_can_be_retried(server, body):
    server.body = body
    with pytest.raises(GraphRegError, match="Cannot download Toy"):
        raw_folder(server.files)
    assert list(Path("cache/Toy/raw").iterdir()) == []
    server.body = CONTENT
    assert (raw_folder(server.files) / "toy.bin").read_bytes() == CONTENT


def test_a_damaged_cache_is_downloaded_again(server):
    (raw_folder(server.files) / "toy.bin").write_bytes(b"damaged")
    assert (raw_folder(server.files) / "toy.bin").read_bytes() == CONTENT


def test_offline_the_error_names_the_files_and_their_place(server, monkeypatch):
    monkeypatch.setenv("GRAPH_REG_DATA", "given")
    server.shutdown()
    server.server_close()
    with pytest.raises(GraphRegError, match=r"in given/Toy/raw: http://.*/toy\.bin$"):
        raw_folder(server.files)


def test_the_given_folder_is_verified_and_never_written(server, monkeypatch):
    monkeypatch.setenv("GRAPH_REG_DATA", "given")
    file = Path("given/Toy/raw/toy.bin")
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    assert raw_folder(server.files) == file.parent
    with pytest.raises(GraphRegError, match="does not match its checksum"):
        raw_folder([replace(server.files[0], sha256="0" * 64)])
    assert [path for path in Path().rglob("*") if path.is_file()] == [file]
    assert server.requests == 0
