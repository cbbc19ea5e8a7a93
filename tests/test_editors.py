import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support import ROOT

EDITORS = ROOT / "editors"


class AsAnEditorReads(yaml.SafeLoader):
    """Every key is text, as in JSON; a list of cases too."""

    def construct_mapping(self, node, deep=False):
        construct = self.construct_object
        return {str(construct(key, True)): construct(value, True) for key, value in node.value}


def test_the_files_are_what_the_script_generates():
    subprocess.run([sys.executable, ROOT / "scripts/editor-support", "."], check=True)
    for generated in Path().glob("*.json"):
        stale = "run scripts/editor-support"
        assert (EDITORS / generated.name).read_text() == generated.read_text(), stale


@pytest.mark.parametrize("path", sorted((ROOT / "formats").glob("*.yaml")), ids=lambda p: p.name)
def test_the_schema_accepts_each_bundled_format(path):
    as_json = yaml.load(path.read_text(), AsAnEditorReads)
    jsonschema.validate(as_json, json.loads((EDITORS / "format.schema.json").read_text()))


def test_the_schema_refuses_an_unknown_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            {"format": "x", "messages": {"A": {"f": {"type": "u8", "cnost": 1}}}},
            json.loads((EDITORS / "format.schema.json").read_text()),
        )


@pytest.mark.parametrize(
    ("line", "keyword"), [("    timeout t -> A", "timeout"), ("    timeout = 5", None)]
)
def test_the_grammar_knows_that_keywords_are_contextual(line, keyword):
    rules = json.loads((EDITORS / "atn.tmLanguage.json").read_text())["patterns"]
    matches = (re.match(rule["match"], line) for rule in rules if "captures" in rule)
    assert next((match[1] for match in matches if match), None) == keyword
