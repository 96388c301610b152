import json

from edl.models import OutputContent, Process
from tests.loading import run
from tests.servers.receiver import Answer

LOAD = """
from edl.engine.inline import add_request, work_on
work_on(add_request("load-products", [{"sku": "A1", "name": "Anvil"}]))
"""


def test_a_configured_process_sends_to_all_three_and_shows_no_secret(installation, receiver, apply):
    receiver.default = lambda call: Answer(body=f"Thanks, {call.headers['Authorization']}")
    apply(f"""
        datasets: [{{key: products, key_fields: [sku]}}]
        processes:
          - key: load-products
            processor: load-dataset
            options: {{dataset: products}}
            outputs:
              - {{type: wsrest, options: {{path: "{receiver.url}", token: lilac-5520}}}}
              - {{type: file, options: {{filename: out.json}}}}
              - {{type: debug}}
    """)
    loaded = installation.run("shell", "-c", LOAD)
    assert loaded.returncode == 0, loaded.stderr
    [call], [file] = receiver.calls, (installation.home / "outputs" / "default").iterdir()
    assert call.json() == json.loads(file.read_text()) == [{"sku": "A1", "name": "Anvil"}]
    assert call.headers["Authorization"] == "Bearer lilac-5520"
    assert "Anvil" in loaded.stderr
    assert "lilac" not in loaded.stdout + loaded.stderr
    sent = OutputContent.objects.get(output__type="wsrest")
    assert (sent.content.encode(), sent.reply) == (call.body, "Thanks, Bearer ********")


def test_the_undo_command_reaches_the_receiver_without_a_server(installation, receiver, apply):
    apply(f"""
        datasets: [{{key: products, key_fields: [sku]}}]
        processes:
          - key: load-products
            processor: load-dataset
            options: {{dataset: products}}
            outputs: [{{type: wsrest, options: {{path: "{receiver.url}"}}}}]
    """)
    loaded = run(Process.objects.get(key="load-products"), [{"sku": "A1", "name": "Anvil"}])
    undone = installation.run("undo", loaded.pk)
    assert undone.returncode == 0, undone.stderr
    assert receiver.calls[-1].json() == [{"sku": "A1", "_delete": True}]
