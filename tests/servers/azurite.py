import base64
import os
import signal

from tests.servers.process import HOST, ROOT, Server, find_program


class Azurite(Server):
    """Microsoft's emulator of Azure Blob Storage. It checks signatures."""

    account, key = "loadbay", base64.b64encode(b"a key for the tests alone").decode()
    stop_signal = signal.SIGKILL  # It keeps nothing, and would wait for idle connections.

    def __init__(self):
        super().__init__()
        self.program = find_program(
            "azurite-blob",
            install="npm install --prefix .tools azurite",
            also_in=[ROOT / ".tools/node_modules/.bin"],
        )
        self.url = f"http://{HOST}:{self.port}/{self.account}"
        self.popen_options = {"env": os.environ | {"AZURITE_ACCOUNTS": f"{self.account}:{self.key}"}}

    def command(self):
        flags = ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
        return [self.program, "--blobHost", HOST, "--blobPort", str(self.port), *flags]

    def container(self, name):
        from azure.storage.blob import ContainerClient

        return ContainerClient(self.url, name, {"account_name": self.account, "account_key": self.key})
