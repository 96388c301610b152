import redis

from tests.servers.process import HOST, Server, find_program


class Redis(Server):
    """Redis that saves nothing, so a restart loses every message. A `durable` one keeps all that it confirmed."""

    def __init__(self, *, durable=False):
        super().__init__()
        self.saving = ["--appendonly", "yes", "--appendfsync", "always"] if durable else []
        self.program = find_program("redis-server", install="apt-get install redis-server")
        self.url = f"redis://{HOST}:{self.port}/0"

    def command(self):
        return [self.program, "--bind", HOST, "--port", str(self.port), "--save", "", *self.saving]

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def waiting_in(self, queue):
        with redis.Redis.from_url(self.url) as client:
            return client.llen(queue)
