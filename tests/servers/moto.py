import os
import sys

from tests.servers.process import HOST, Server


class Moto(Server):
    """moto's imitation of AWS. It takes any credentials."""

    access_key_id, secret_access_key = "testing", "moto-secret-4711"

    def __init__(self):
        super().__init__()
        self.url = f"http://{HOST}:{self.port}"
        self.popen_options = {"env": os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}}

    def command(self):
        return [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(self.port)]

    def client(self, service):
        import boto3

        return boto3.client(
            service,
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id=self.access_key_id,
            aws_secret_access_key=self.secret_access_key,
        )
