import threading
from contextlib import ExitStack

import httpx
import pytest

import shiyi
from shiyi.pages.server import _server, listen
from shiyi.serving.app import create_app


@pytest.fixture(scope="session")
def exported(model_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported") / "model"
    shiyi.export(model_folder, output=folder)
    return folder


@pytest.fixture
def model(exported):
    return shiyi.load(exported)


@pytest.fixture
def serve(model):
    """Start a server for `model` on loopback, and return a client for it."""
    with ExitStack() as cleanup:

        def start(**options):
            limits = {"token": None, "max_characters": 1000, "max_queue": 1000}
            app = create_app(model, **limits | options)
            server = _server(app)
            listener = cleanup.enter_context(listen("127.0.0.1", 0))
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            cleanup.callback(thread.join)
            cleanup.callback(setattr, server, "should_exit", True)
            return cleanup.enter_context(
                httpx.Client(base_url=address, trust_env=False, timeout=30)
            )

        yield start
