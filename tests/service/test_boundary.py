"""Import-linter holds what a protocol imports. This holds what it reaches through the service."""

import ast
from pathlib import Path

import pytest

import mailstore

PROTOCOLS = ("api", "http", "imap", "jmap", "managesieve", "pop", "smtp")
PARTS = {"worker", "engine", "store", "indexer", "runner", "watcher", "grants", "admission"}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_protocol_touches_no_part_of_the_service(protocol):
    files = list((Path(mailstore.__file__).parent / protocol).rglob("*.py"))
    reached = [
        f"{file.name}:{node.lineno} .{node.attr}"
        for file in files
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in PARTS
    ]
    assert files
    assert reached == []
