"""`mailstore group`, `mailstore forward` and `mailstore domain dns`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from mailstore.cli.main import app_for
from mailstore.errors import InvalidRequest, NotFound


@pytest.fixture
def command(tmp_path, capsys):
    def run(line):
        arguments = [*line.split(), "--store", str(tmp_path / "store")]
        with ThreadPoolExecutor(1) as thread:  # a command has an event loop of its own
            thread.submit(app_for(arguments), arguments, standalone_mode=False).result()
        return capsys.readouterr().out

    run("domain add example.com")
    return run


def test_a_group_gains_and_loses_members_and_is_removed(command):
    command("group set info@example.com a@x.test b@x.test")
    command("group join info@example.com c@x.test a@x.test")
    said = command("group leave info@example.com B@x.test")
    assert said == "Mail for info@example.com goes to a@x.test, c@x.test\n"
    with pytest.raises(NotFound, match="not a member"):
        command("group leave info@example.com b@x.test")
    with pytest.raises(InvalidRequest, match="is a group"):
        command("forward set info@example.com b@x.test")
    [group] = json.loads(command("group list example.com --json"))["groups"]
    assert group["members"] == ["a@x.test", "c@x.test"]
    command("group remove info@example.com")
    assert "no groups" in command("group list")


def test_a_forward_is_set_listed_and_removed(command):
    command("account add ann@example.com")
    command("forward set ann@example.com ann@x.test --no-copy")
    assert command("forward list").splitlines()[1].split() == [
        "ann@example.com",
        "no",
        "ann@x.test",
    ]
    command("forward remove ann@example.com")
    assert json.loads(command("forward list --json")) == {"forwards": []}


def test_dns_records_are_those_of_a_hosted_domain_and_a_named_host(command, tmp_path):
    options = f"--public-host mail.example.com --dkim-keys {tmp_path}"
    lines = command(f"domain dns example.com {options}").splitlines()
    assert lines[0] == "example.com. MX 10 mail.example.com."
    assert [line.split()[1] for line in lines[1:]] == ["TXT"] * 3 + ["CNAME"] * 2 + ["SRV"] * 4
    with pytest.raises(NotFound):
        command(f"domain dns example.org {options}")
    for wrong in ("", "--public-host 192.0.2.1", f"{options}/missing"):
        with pytest.raises(InvalidRequest):
            command(f"domain dns example.com {wrong}")
    assert [file.name for file in tmp_path.glob("*.key")] == ["example.com.key"]
