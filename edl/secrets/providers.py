"""The places that a reference to a secret can name."""

import json
import os
import time
from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path

from edl.errors import Refused
from edl.extras import import_extra
from edl.registry import Extension, Registry, register

LARGEST_FILE = 64 * 1024
AWS_CACHE_SECONDS = 300


class SecretProvider(Extension, ABC):
    """Registered as `vault`, it serves the references `{vault: name}`."""

    @abstractmethod
    def fetch(self, name: str) -> str:
        """Return the secret, or raise Refused with the reason."""


secret_providers = Registry(SecretProvider, "secret provider")  # type: ignore[type-abstract]


@register("env")
class Environment(SecretProvider):
    def fetch(self, name: str) -> str:
        if not os.environ.get(name):
            raise Refused(f"The environment variable {name} is not set. Set it for every Loadbay process.")
        return os.environ[name]


@register("file")
class File(SecretProvider):
    def fetch(self, name: str) -> str:
        try:
            with Path(name).open(encoding="utf-8-sig") as file:
                text = file.read(LARGEST_FILE + 1)
        except OSError as error:
            raise Refused(f"The secret's file {name} cannot be read: {error.strerror}.") from None
        except ValueError:
            raise Refused(f"The secret's file {name} is not UTF-8 text.") from None
        if not text.strip() or len(text) > LARGEST_FILE:
            raise Refused(f"The secret's file {name} must hold from 1 to {LARGEST_FILE:,} characters.")
        return text.rstrip("\n")


@register("aws")
class AwsSecretsManager(SecretProvider):
    """Takes a secret's name or ARN. With `#member` after it, takes that member of a JSON secret."""

    def fetch(self, name: str) -> str:
        secret_id, _, member = name.partition("#")
        text = _aws_secret(secret_id, int(time.monotonic() // AWS_CACHE_SECONDS))
        try:
            return str(json.loads(text)[member]) if member else text
        except (ValueError, KeyError, TypeError):
            raise Refused(f'The AWS secret {secret_id} is not a JSON object with "{member}".') from None


@lru_cache(maxsize=256)
def _aws_secret(secret_id: str, period: int) -> str:
    boto3 = import_extra("boto3", "s3", "AWS Secrets Manager")
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    region = secret_id.split(":")[3] if secret_id.startswith("arn:") and secret_id.count(":") > 3 else None
    config = Config(connect_timeout=5, read_timeout=10, retries={"max_attempts": 2})
    try:
        client = boto3.Session().client("secretsmanager", region_name=region, config=config)
        return client.get_secret_value(SecretId=secret_id)["SecretString"]
    except (BotoCoreError, ClientError) as error:
        raise Refused(f"The AWS secret {secret_id} cannot be read: {error}") from None
    except KeyError:
        raise Refused(f"The AWS secret {secret_id} is binary. Store it as text.") from None
