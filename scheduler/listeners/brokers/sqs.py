"""Amazon SQS, standard and FIFO."""

import math
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from django import forms

from datasources.storages.s3 import WITHOUT_PROFILES
from edl.errors import Refused, Unavailable
from edl.extras import import_extra
from edl.http import AddressField
from edl.options import Flag, OptionsForm, SecretField
from edl.registry import register
from scheduler.listeners.brokers.types import TOKEN, ListenerType, Message

_AT_ONCE = 10
#: SQS deletes only what it has just handed out, so copies are looked for, among so many.
_MOST_SEARCHED = 1000
_NOT_TAKEN = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class SqsOptions(OptionsForm):
    endpoint = AddressField(required=False, help_text="Unless set, AWS_ENDPOINT_URL or else Amazon.")
    region = forms.SlugField(required=False, help_text="Unless set, AWS_REGION or else us-east-1.")
    access_key_id = forms.CharField(
        label="Access key ID", required=False, help_text="Unless set, AWS_ACCESS_KEY_ID and its secret."
    )
    secret_access_key = SecretField(required=False, help_text="Goes with the access key's ID.")
    machine_credentials = Flag(help_text="Use the AWS profile or role of the machine that listens.")


@register("sqs")
class Sqs(ListenerType):
    label = "Amazon SQS"
    Options = SqsOptions
    longest_wait = 20
    client: Any = None

    def connect(self) -> None:
        boto3 = import_extra("boto3", "sqs", "This listener")
        import botocore.config
        import botocore.session

        options, variable = self.options, os.environ.get
        config = botocore.config.Config(
            region_name=options["region"]
            or variable("AWS_REGION")
            or variable("AWS_DEFAULT_REGION", "us-east-1"),
            connect_timeout=5,
            read_timeout=self.longest_wait + 10,
            retries={"mode": "standard", "total_max_attempts": 1},
            defaults_mode="legacy",
        )
        core = botocore.session.Session(None if options["machine_credentials"] else WITHOUT_PROFILES)
        self.client = boto3.Session(botocore_session=core).client(
            "sqs", endpoint_url=options["endpoint"] or None, config=config, **self._keys()
        )
        is_url = self.queue.startswith(("https://", "http://"))
        name = self.queue.rpartition("/")[2]
        self.fifo = name.endswith(".fifo")
        self.dead_letter_queue = name.removesuffix(".fifo") + self.listener.dlq_suffix + ".fifo" * self.fifo
        if not (url := self.queue if is_url else self._url_of(name)):
            raise Refused(f'There is no queue "{name}" in SQS. Create it, or check the region.')
        self.url, self.dead_url = url, ""

    def _keys(self) -> dict[str, Any]:
        """Explicit keys, unless the machine's are wanted: without any, boto3 asks the metadata service."""
        options = self.options
        if options["machine_credentials"]:
            return {}
        names = ("access_key_id", "secret_access_key", "session_token")
        if options["access_key_id"]:
            keys = {f"aws_{name}": options.get(name) for name in names}
        else:
            keys = {f"aws_{name}": os.environ.get(f"AWS_{name.upper()}") for name in names}
        if not (keys["aws_access_key_id"] and keys["aws_secret_access_key"]):
            raise Refused(
                "Set the connection's access_key_id and secret_access_key, or its machine_credentials, "
                "or the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        return keys

    def _url_of(self, name: str) -> str:
        try:
            return self.client.get_queue_url(QueueName=name)["QueueUrl"]
        except self.client.exceptions.QueueDoesNotExist:
            return ""

    def pull(self, most: int, wait: float) -> list[Message]:
        return self._receive(self.url, most, math.ceil(wait), self.listener.visibility_timeout)

    def _receive(self, url: str, most: int, wait: int, hidden_for: int) -> list[Message]:
        reply = self.client.receive_message(
            QueueUrl=url,
            MaxNumberOfMessages=min(most, _AT_ONCE),
            WaitTimeSeconds=wait,
            VisibilityTimeout=hidden_for,
            MessageAttributeNames=[TOKEN],
            MessageSystemAttributeNames=["MessageGroupId"],
        )
        return [
            Message(
                found["MessageId"],
                found["Body"].encode(),
                found.get("Attributes", {}).get("MessageGroupId", "") if self.fifo else "",
                found.get("MessageAttributes", {}).get(TOKEN, {}).get("StringValue", ""),
                found["ReceiptHandle"],
            )
            for found in reply.get("Messages", ())
        ]

    def acknowledge(self, messages: Sequence[Message]) -> None:
        self._for_each(self.client.delete_message_batch, self.url, messages)

    def release(self, messages: Sequence[Message]) -> None:
        self._for_each(self.client.change_message_visibility_batch, self.url, messages, VisibilityTimeout=0)

    def _for_each(self, call: Any, url: str, messages: Sequence[Message], **more: int) -> None:
        # Only the handle of a message's latest delivery is sure to work.
        handles = list({message.id: message.handle for message in messages}.values())
        entries = [{"Id": str(n), "ReceiptHandle": handle, **more} for n, handle in enumerate(handles)]
        for start in range(0, len(entries), _AT_ONCE):
            if failed := call(QueueUrl=url, Entries=entries[start : start + _AT_ONCE]).get("Failed"):
                raise Unavailable(f"SQS refused a message's handle: {failed[0]['Code']}.")

    def _dead_letter_url(self) -> str:
        if not self.dead_url:
            kept = {"MessageRetentionPeriod": "1209600", **({"FifoQueue": "true"} if self.fifo else {})}
            self.dead_url = (
                self._url_of(self.dead_letter_queue)
                or self.client.create_queue(QueueName=self.dead_letter_queue, Attributes=kept)["QueueUrl"]
            )
        return self.dead_url

    def bury(self, message: Message, notes: Mapping[str, str]) -> str:
        attributes = {
            name: {"DataType": "String", "StringValue": _NOT_TAKEN.sub("?", text) or "-"}
            for name, text in notes.items()
        }
        order = {"MessageGroupId": message.key or "none", "MessageDeduplicationId": uuid.uuid4().hex}
        return self.client.send_message(
            QueueUrl=self._dead_letter_url(),
            MessageBody=message.body.decode(errors="replace"),
            MessageAttributes=attributes,
            **(order if self.fifo else {}),
        )["MessageId"]

    def remove_buried(self, copies: Sequence[str]) -> None:
        url, wanted = self._dead_letter_url(), set(copies)
        others: list[Message] = []
        while wanted and len(others) < _MOST_SEARCHED and (found := self._receive(url, _AT_ONCE, 1, 60)):
            self._for_each(self.client.delete_message_batch, url, [m for m in found if m.id in wanted])
            others += [message for message in found if message.id not in wanted]
            wanted -= {message.id for message in found}
        self._for_each(self.client.change_message_visibility_batch, url, others, VisibilityTimeout=0)

    def close(self) -> None:
        if self.client:
            self.client.close()
