#!/usr/bin/env python3
"""Measures masking by name against providers' own word on what is sensitive.

Usage: terraform providers schema -json | scripts/measure-names.py PLANGATE [--list]

Each text attribute of each resource type gets an unmarked value: a random one where the schema calls it
sensitive, and a plain name where it does not.
"""

import json
import random
import string
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

Block = dict[str, Any]


def attributes(block: Block, path: list[str]) -> Iterator[tuple[list[str], bool]]:
    for name, attribute in block.get("attributes", {}).items():
        if attribute.get("type") == "string":
            yield path + [name], attribute.get("sensitive", False)
        elif "nested_type" in attribute:
            yield from attributes(attribute["nested_type"], path + [name])
    for name, nested in block.get("block_types", {}).items():
        yield from attributes(nested["block"], path + [name])


def creation(number: int, kind: str, path: list[str], value: str) -> Block:
    after: Block = {path[-1]: value}
    for name in reversed(path[:-1]):
        after = {name: [after]}
    change = {"actions": ["create"], "before": None, "after": after}
    return {"address": f"{kind}.r{number}", "mode": "managed", "type": kind, "change": change}


def main() -> None:
    chance = random.Random(1)
    cases: dict[tuple[str, str], tuple[list[str], bool]] = {}
    for provider in json.load(sys.stdin)["provider_schemas"].values():
        for kind, schema in provider["resource_schemas"].items():
            for path, is_sensitive in attributes(schema["block"], []):
                # Some types repeat one block at thousands of paths.
                cases[kind, ".".join(path[-2:])] = (path, is_sensitive)

    changes = []
    for number, ((kind, _), (path, is_sensitive)) in enumerate(cases.items()):
        secret = "".join(chance.choices(string.ascii_letters + string.digits, k=24))
        changes.append(creation(number, kind, path, secret if is_sensitive else "orders-prod"))
    plan = json.dumps({"format_version": "1.2", "resource_changes": changes})
    printed = subprocess.run([sys.argv[1], "render", "--format=json"], input=plan, capture_output=True, text=True, check=True)
    shown = json.loads(printed.stdout)["roots"][0]["changes"]

    hidden, total = {True: 0, False: 0}, {True: 0, False: 0}
    for ((kind, name), (_, is_sensitive)), change in zip(cases.items(), shown, strict=True):
        is_hidden = "(sensitive)" in json.dumps(change["diff"])
        total[is_sensitive] += 1
        hidden[is_sensitive] += is_hidden
        if "--list" in sys.argv and is_hidden != is_sensitive:
            print("missed" if is_sensitive else "hidden", kind, name)
    print(f"sensitive: {hidden[True]} of {total[True]} hidden; others: {hidden[False]} of {total[False]} hidden")


main()
